# Workers and `serve` for a Redis that you already run. docs/guides/production.md explains them.
# Build the image from the Dockerfile, push it to your registry, and put its name in both places.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bayestream-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: bayestream-worker }
  template:
    metadata:
      labels: { app: bayestream-worker }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      terminationGracePeriodSeconds: 60 # It finishes the messages in hand.
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set variables that start with BAYESTREAM_.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: bayestream:0.4.0
          args:
            - worker
            - --model=shop-*
            - --max-memory=256MB
            - --metrics-host=0.0.0.0
            - --metrics-port=9464
            - --log-format=json
          env:
            - name: BAYESTREAM_URL
              valueFrom:
                secretKeyRef: { name: bayestream, key: url }
          ports:
            - { name: metrics, containerPort: 9464 }
          resources:
            requests: { cpu: "1", memory: 600Mi }
            limits: { memory: 1Gi }
          # A rollout waits for this before it stops the next old worker.
          startupProbe:
            exec: { command: [bayestream, health] }
            periodSeconds: 5
            timeoutSeconds: 15
            failureThreshold: 24
          # It also fails while Redis is away, which a worker outlasts by itself. So it is patient.
          livenessProbe:
            exec: { command: [bayestream, health] }
            periodSeconds: 60
            timeoutSeconds: 15
            failureThreshold: 10
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bayestream-web
spec:
  replicas: 2
  selector:
    matchLabels: { app: bayestream-web }
  template:
    metadata:
      labels: { app: bayestream-web }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: bayestream:0.4.0
          args: [serve, --host=0.0.0.0]
          env:
            - name: BAYESTREAM_URL
              valueFrom:
                secretKeyRef: { name: bayestream, key: url }
            - name: BAYESTREAM_TOKEN
              valueFrom:
                secretKeyRef: { name: bayestream, key: token }
            # Add every other name by which it is called, with spaces between them.
            - name: BAYESTREAM_ALLOW_HOST
              value: bayestream-web bayestream-web.bayestream.svc
          ports:
            - { name: http, containerPort: 8000 }
          resources:
            requests: { cpu: 500m, memory: 600Mi }
            limits: { memory: 2Gi } # An export or a rebuild holds a whole model.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: http }
            initialDelaySeconds: 30
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: bayestream-web
spec:
  selector: { app: bayestream-web }
  ports:
    - { name: http, port: 8000, targetPort: http }
