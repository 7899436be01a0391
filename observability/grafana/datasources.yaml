# `$$` keeps Grafana from reading a link's variables as environment variables.
apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s # Tempo's metrics, the least frequent, come this often.
      exemplarTraceIdDestinations:
        - { name: traceID, datasourceUid: tempo }

  - name: Tempo
    uid: tempo
    type: tempo
    access: proxy
    url: http://tempo:3200
    jsonData:
      nodeGraph: { enabled: true }
      serviceMap: { datasourceUid: prometheus }
      tracesToLogsV2:
        datasourceUid: loki
        spanStartTimeShift: -1s
        spanEndTimeShift: 1s
        customQuery: true
        # Of every service: a call's audit record is the host's, not the tool's.
        query: '{service_name=~".+"} | trace_id = "$${__trace.traceId}"'

  - name: Loki
    uid: loki
    type: loki
    access: proxy
    url: http://loki:3100
    jsonData:
      derivedFields:
        - name: trace_id
          matcherType: label
          matcherRegex: trace_id
          datasourceUid: tempo
          url: $${__value.raw}
          urlDisplayLabel: Open the trace
