# Needs Kubernetes 1.30 or later, and the two Secrets that docs/deploy.md describes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stillyou
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: &labels {app.kubernetes.io/name: stillyou}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 10
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # They would add STILLYOU_* variables that are no settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}

      initContainers:
        # It refuses a migration that the running pods could not survive, and the rollout then waits.
        - name: migrate
          image: &image registry.example.com/stillyou:0.1.0
          args: [migrate]
          env: &env
            - {name: STILLYOU_CONFIG, value: /etc/stillyou/stillyou.toml}
            - {name: STILLYOU_DATABASE__URL__FILE, value: /secrets/database-url}
            - {name: STILLYOU_ENCRYPTION__KEYS__K1__FILE, value: /secrets/encryption-key}
          volumeMounts: &mounts
            - {name: config, mountPath: /etc/stillyou, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
          resources: &resources
            requests: {cpu: "2", memory: 2Gi}
            # No limit on processor time: throttling would stall checks.
            limits: {memory: 2Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

      containers:
        - name: stillyou
          image: *image
          args: [serve]
          env: *env
          volumeMounts: *mounts
          resources: *resources
          securityContext: *confined
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: https, containerPort: 50052}
          # Over HTTPS, since the kubelet's gRPC probe speaks no TLS.
          startupProbe:
            httpGet: &alive {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: *alive
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # The server stops listening at SIGTERM, so load balancers must drop the pod first.
            preStop: {sleep: {seconds: 10}}

      volumes:
        - {name: config, configMap: {name: stillyou}}
        - {name: secrets, secret: {secretName: stillyou, defaultMode: 0440}}
        - {name: tls, secret: {secretName: stillyou-tls, defaultMode: 0440}}
