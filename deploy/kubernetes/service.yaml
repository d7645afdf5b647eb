apiVersion: v1
kind: Service
metadata:
  name: stillyou
spec:
  selector: {app.kubernetes.io/name: stillyou}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: https, port: 50052, targetPort: https}
---
# A gateway keeps one HTTP/2 connection for all its checks, which the Service above would pin to one pod.
# This name resolves to every ready pod, so that Envoy can spread them.
apiVersion: v1
kind: Service
metadata:
  name: stillyou-replicas
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: stillyou}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: https, port: 50052, targetPort: https}
