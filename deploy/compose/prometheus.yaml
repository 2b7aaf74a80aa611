global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/prometheus/alerts.yaml]

scrape_configs:
  - job_name: metagate
    scheme: https
    tls_config: {ca_file: /run/secrets/tls.crt}
    authorization: {credentials_file: /run/secrets/research.token}
    static_configs:
      - targets: ["metagate:8080"]
