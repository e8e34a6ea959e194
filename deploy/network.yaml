# Whoever reaches a Dask port can run code, so dshape's pods admit nobody but the operator, and
# that only at the scheduler. Each job brings a policy of its own that admits its own pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dshape-closed
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: dshape
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dshape-operator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: dshape
      dask.org/component: scheduler
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
      ports:
        - port: tcp-comm
        - port: http-dashboard
---
# No service of this namespace can be reached from outside the cluster.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: dshape-unexposed
spec:
  hard:
    services.loadbalancers: "0"
    services.nodeports: "0"
