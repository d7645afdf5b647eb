# Merged into deploy/envoy's config, whose `stillyou` cluster it uses.
static_resources:
  listeners:
    - address: {socket_address: {address: 0.0.0.0, port_value: 50061}}
      filter_chains:
        - transport_socket:
            name: tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
              common_tls_context:
                alpn_protocols: [h2]
                tls_certificates:
                  - {certificate_chain: {filename: /secrets/cert.pem}, private_key: {filename: /secrets/key.pem}}
          filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: grpc
                route_config:
                  virtual_hosts:
                    - name: stillyou
                      domains: ["*"]
                      routes:
                        - match: {prefix: /, grpc: {}}
                          route:
                            cluster: stillyou
                            timeout: 0s  # A phone's stream lasts as long as its session.
                            retry_policy: {retry_on: "connect-failure,refused-stream"}
                http_filters:
                  - name: router
                    typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
