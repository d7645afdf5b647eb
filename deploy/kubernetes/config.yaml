# docs/configuration.md lists the settings. Pods follow a change to [policy], and any other after a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stillyou
data:
  stillyou.toml: |
    [tls]
    certificate = "/tls/tls.crt"
    key = "/tls/tls.key"

    [encryption]
    key_id = "k1"
