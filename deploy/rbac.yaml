# The jobs' pods run as this account, which may do nothing. Attach image pull secrets or a cloud
# identity to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dshape-pod
automountServiceAccountToken: false
---
# What `dshape submit`, `--cluster kubernetes` and the printed kubectl commands need.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dshape-submitter
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskjobs, daskclusters]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [kubernetes.dask.org]
    resources: [daskautoscalers]
    verbs: [create]
  - apiGroups: [kubernetes.dask.org]
    resources: [daskworkergroups]
    verbs: [delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
# For a pipeline or a notebook pod. Bind people to the same role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dshape-submitter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dshape-submitter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dshape-submitter
subjects:
  - kind: ServiceAccount
    name: dshape-submitter
