apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stillyou
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stillyou}
  minReplicas: 2
  # Postgres must allow the connections of this many replicas, and of one more during a rollout.
  maxReplicas: 8
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
  behavior:
    # Every phone of a pod that goes has its session loaded again on another.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stillyou
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: stillyou}
  maxUnavailable: 1
  # While Postgres is down no pod is ready, which must not hold up the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
