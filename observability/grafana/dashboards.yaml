apiVersion: 1

providers:
  - name: belljar
    type: file
    options:
      path: /etc/grafana/dashboards
