global:
  scrape_interval: 15s
  evaluation_interval: 15s

# To be told of alerts, add your Alertmanager under `alerting`.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: stillyou
    scheme: https
    tls_config: {ca_file: /secrets/ca.pem, server_name: stillyou}
    authorization: {credentials_file: /secrets/api-key}
    dns_sd_configs:
      - {names: [servers], type: A, port: 50052, refresh_interval: 5s}
