# Metagate, Prometheus and Grafana on one machine. Run ./make-secrets.sh once, then: docker compose up -d
name: metagate

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  metagate:
    <<: *service
    build: ../..
    read_only: true
    stop_grace_period: 30s
    environment:
      METAGATE_TLS_CERT: /run/secrets/tls.crt
      METAGATE_TLS_KEY: /run/secrets/tls.key
      METAGATE_TOKENS: /run/secrets/tokens
    secrets: [tls.crt, tls.key, tokens]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    volumes: ["metagate:/data"]

  # It has no password, so it has no published port. Query it through Grafana.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    secrets: [tls.crt, research.token]
    volumes:
      - prometheus:/prometheus
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/metagate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana.password]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/metagate.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/metagate.yaml:ro
      - ../helm/monitoring/dashboard.json:/etc/grafana/dashboards/metagate.json:ro

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  tokens: {file: secrets/tokens}
  research.token: {file: secrets/research.token}
  grafana.password: {file: secrets/grafana.password}

volumes:
  metagate:
  prometheus:
  grafana:
