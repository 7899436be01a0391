# The demo stack. Start it with `make up`, which makes the tokens first. See docs/stack.md.
name: belljar

x-service: &service
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-ours: &ours
  <<: *service
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]

x-probe: &probe
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 2m

x-telemetry: &telemetry
  OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
  OTEL_EXPORTER_OTLP_PROTOCOL: http/protobuf
  # For the demo only: prompts, arguments and results go into traces.
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true"

services:
  belljar:
    <<: *ours
    command:
      [belljar, serve, /app/tools, --http, "0.0.0.0:8080", --settings, /etc/belljar/belljar.toml]
    env_file:
      - { path: observability/tokens/host.env, required: false }
    environment:
      <<: *telemetry
      OTEL_SERVICE_NAME: mcp-ops-tools
      OTEL_METRICS_EXPORTER: none # Prometheus scrapes /metrics instead.
      BELLJAR_CACHE_DIR: /var/cache/belljar
      BELLJAR_STATE_DIR: /var/lib/belljar # belljar.toml bounds the history that is kept here.
      RUNBOOKS_DIR: /app/demo/runbooks
      SHOP_URL: http://shop:18080
    volumes:
      - ./tools:/app/tools:ro
      - ./demo/runbooks:/app/demo/runbooks:ro
      - ./observability/belljar.toml:/etc/belljar/belljar.toml:ro
      - belljar-cache:/var/cache/belljar
      - belljar-state:/var/lib/belljar
    ports: ["127.0.0.1:${BELLJAR_PORT:-8080}:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fsS, "http://127.0.0.1:8080/readyz"]
    depends_on:
      copy-tools: { condition: service_completed_successfully }
      collector: { condition: service_started }
      shop: { condition: service_healthy }
    mem_limit: 1g

  agent:
    <<: *ours
    command: [sre-copilot, traffic, --url, "http://belljar:8080/mcp", --listen, "0.0.0.0:9464"]
    env_file:
      - { path: .env, required: false }
      - { path: observability/tokens/agent.env, required: false }
    environment:
      <<: *telemetry
      OTEL_METRIC_EXPORT_INTERVAL: "5000"
    volumes:
      - ./observability/scripts:/app/scripts:ro
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fsS, "http://127.0.0.1:9464/healthz"]
    depends_on:
      belljar: { condition: service_healthy }
    mem_limit: 256m

  shop:
    <<: *ours
    command:
      [belljar-demo, shop, --listen, "0.0.0.0:18080", --prometheus, "http://prometheus:9090"]
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fsS, "http://127.0.0.1:18080/healthz"]
    depends_on:
      prometheus: { condition: service_healthy }
    mem_limit: 64m

  copy-tools:
    <<: *ours
    command: [sh, /app/scripts/copy-tools.sh, /app/tools, /app/demo/ops, /mnt/tools]
    # ./tools belongs to whoever cloned the repository, so only root is sure to be let in.
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE]
    network_mode: none
    volumes:
      - ./observability/scripts:/app/scripts:ro
      - ./demo/ops:/app/demo/ops:ro
      - ./tools:/mnt/tools
    mem_limit: 64m

  # This image holds nothing that could run a health check. `make up` waits instead for the agent's
  # metrics to come through it.
  collector:
    <<: *service
    image: otel/opentelemetry-collector-contrib:0.159.0
    volumes:
      - ./observability/collector/demo.yaml:/etc/otelcol-contrib/config.yaml:ro
    ports: ["127.0.0.1:${OTLP_PORT:-4318}:4318"]
    depends_on:
      loki: { condition: service_healthy }
      prometheus: { condition: service_healthy }
      tempo: { condition: service_healthy }
    mem_limit: 256m

  tempo:
    <<: *service
    image: grafana/tempo:3.0.3
    command: [-target=all, -config.file=/etc/tempo.yaml]
    volumes:
      - ./observability/tempo.yaml:/etc/tempo.yaml:ro
      - tempo-data:/var/tempo
    healthcheck:
      <<: *probe
      test: [CMD, /tempo, -health]
    mem_limit: 768m

  loki:
    <<: *service
    image: grafana/loki:3.7.6
    command: [-config.file=/etc/loki/loki.yaml]
    volumes:
      - ./observability/loki.yaml:/etc/loki/loki.yaml:ro
      - loki-data:/loki
    healthcheck:
      <<: *probe
      test: [CMD, /usr/bin/loki, -health]
    mem_limit: 384m

  prometheus:
    <<: *service
    image: prom/prometheus:v3.14.0
    entrypoint: [sh, /etc/prometheus/start-demo.sh]
    command:
      - --storage.tsdb.path=/prometheus
      # Deprecated for a key that the tests' older Prometheus would refuse.
      - --storage.tsdb.retention.time=24h
      - --web.enable-otlp-receiver
      - --web.enable-remote-write-receiver
      - --enable-feature=exemplar-storage
    environment:
      GRAFANA_URL: http://127.0.0.1:${GRAFANA_PORT:-3000}
    volumes:
      - ./observability/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
    mem_limit: 384m

  grafana:
    <<: *service
    # 13.2.0 loses its bundled data sources in some installations.
    image: grafana/grafana:13.1.3
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor # The least role that may open Explore.
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/agent.json
    volumes:
      - ./observability/grafana/datasources.yaml:/etc/grafana/provisioning/datasources/belljar.yaml:ro
      - ./observability/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/belljar.yaml:ro
      - ./observability/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    mem_limit: 512m

volumes:
  belljar-cache:
  belljar-state:
  loki-data:
  prometheus-data:
  tempo-data:
