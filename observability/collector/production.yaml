# Keeps every suspect trace and 1% of the rest. Logs and metrics are not sampled.
# One Collector must see the whole of a trace: to run several, put balancer.yaml in front.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
      http:
        endpoint: 0.0.0.0:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  tail_sampling:
    # Longer than a tool's default timeout, so the span of a stuck call arrives in time.
    decision_wait: 60s
    num_traces: 100000
    # A long run's root span comes last, and must follow the decision already made.
    decision_cache:
      sampled_cache_size: 500000
    policies:
      - name: errors
        type: status_code
        status_code: { status_codes: [ERROR] }
      - name: repeats
        type: boolean_attribute
        boolean_attribute: { key: agent.tool.repeat, value: true }
      - name: cycles
        type: boolean_attribute
        boolean_attribute: { key: agent.tool.cycle, value: true }
      - name: many-spans
        type: span_count
        span_count: { min_spans: 50 }
      - name: slow
        type: latency
        latency: { threshold_ms: 10000 }
      - name: the-rest
        type: probabilistic
        probabilistic: { sampling_percentage: 1 }
  batch:

exporters:
  otlp_http/tempo:
    endpoint: ${env:TEMPO_OTLP_URL}
  otlp_http/loki:
    endpoint: ${env:LOKI_OTLP_URL}
  otlp_http/prometheus:
    endpoint: ${env:PROMETHEUS_OTLP_URL}

extensions:
  health_check:
    endpoint: 0.0.0.0:13133

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, tail_sampling, batch]
      exporters: [otlp_http/tempo]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/loki]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/prometheus]
