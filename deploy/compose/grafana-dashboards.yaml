apiVersion: 1
providers:
  - {name: Metagate, type: file, options: {path: /etc/grafana/dashboards}}
