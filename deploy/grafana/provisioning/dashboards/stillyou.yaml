apiVersion: 1
providers:
  - {name: StillYou, type: file, options: {path: /etc/grafana/dashboards}}
