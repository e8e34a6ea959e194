apiVersion: v1
kind: Namespace
metadata:
  name: dshape
  labels:
    pod-security.kubernetes.io/enforce: restricted
