# Stands in front of several Collectors that run production.yaml, and sends all of a trace's spans
# to the same one. It keeps no state, so run any number.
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

exporters:
  load_balancing:
    routing_key: traceID
    protocol:
      otlp:
        tls:
          insecure: true
    resolver:
      dns:
        # A name with one address per sampler, such as a headless Kubernetes Service.
        hostname: ${env:SAMPLERS_HOSTNAME}
  otlp_grpc/any-sampler:
    endpoint: dns:///${env:SAMPLERS_HOSTNAME}:4317
    tls:
      insecure: true

extensions:
  health_check:
    endpoint: 0.0.0.0:13133

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/any-sampler]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/any-sampler]
