apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dshape
resources:
  - namespace.yaml
  - rbac.yaml
  - network.yaml
