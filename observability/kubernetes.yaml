# A shared Belljar: two replicas behind one Service. Before `kubectl apply -f`:
#   - build the Dockerfile, push it, and put its name under `image`;
#   - kubectl create secret generic belljar \
#       --from-literal=agent-token="$(openssl rand -hex 24)" \
#       --from-literal=state-key="$(openssl rand -hex 32)"
#   - set the Collector's and the tools' addresses under `env`.
# To serve other tools, build an image FROM that one which copies them into /app/tools.
apiVersion: v1
kind: ConfigMap
metadata:
  name: belljar
data:
  belljar.toml: |
    total_memory = "1GiB"
    # Shared, so any replica can continue a request that another began.
    state_key = "${file:/etc/belljar/secrets/state-key}"

    [http]
    # Add every name that clients use, such as the Ingress's.
    allowed_hosts = ["belljar:8080", "belljar.default.svc:8080", "${POD_IP}:8080"]

    [history]
    size = "256MiB"

    [callers.agent]
    token = "${file:/etc/belljar/secrets/agent-token}"
    tools = ["*"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: belljar
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: belljar }
  template:
    metadata:
      labels: { app.kubernetes.io/name: belljar }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before SIGTERM, a call's 30 s timeout, and the flush.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: belljar
          image: registry.example.com/belljar:0.1.0
          command:
            [belljar, serve, /app/tools, --http, "0.0.0.0:8080", --settings, /etc/belljar/settings/belljar.toml]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - { name: BELLJAR_CACHE_DIR, value: /var/cache/belljar }
            - { name: BELLJAR_STATE_DIR, value: /var/lib/belljar/state }
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector:4318" }
            - { name: SHOP_URL, value: "http://shop:18080" }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service stop sending calls here before the drain begins.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 1536Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/belljar/settings, readOnly: true }
            - { name: secrets, mountPath: /etc/belljar/secrets, readOnly: true }
            - { name: cache, mountPath: /var/cache/belljar }
            - { name: state, mountPath: /var/lib/belljar }
      volumes:
        - name: settings
          configMap: { name: belljar }
        - name: secrets
          secret: { secretName: belljar }
        - name: cache
          emptyDir: { sizeLimit: 2Gi }
        # Each replica's own history and stores, which go with its pod. Keep this above their sizes.
        - name: state
          emptyDir: { sizeLimit: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: belljar
spec:
  selector: { app.kubernetes.io/name: belljar }
  # Clients older than 2026-07-28 hold a session on one replica.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: belljar
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: belljar }
