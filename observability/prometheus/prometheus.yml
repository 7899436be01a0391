global:
  scrape_interval: 5s
  evaluation_interval: 5s
  external_labels:
    grafana: ${GRAFANA_URL} # Where the alerts' evidence links start.

rule_files: [alerts.yml]

storage:
  tsdb:
    out_of_order_time_window: 10m # Pushed samples come late when the Collector retries.

# The agent is not scraped: its metrics arrive by OTLP.
scrape_configs:
  - job_name: belljar
    static_configs:
      - targets: ["belljar:8080"]
  - job_name: shop
    static_configs:
      - targets: ["shop:18080"]
