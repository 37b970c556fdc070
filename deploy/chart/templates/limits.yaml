{{- if .Values.admission.enabled }}
# Keeps a LimitRange in each labelled namespace, so that a pod's memory limit shows in its spec.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hardened-limits
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hardened-limits}
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hardened-limits}
    spec:
      serviceAccountName: hardened-limits
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      containers:
        - name: limit
          {{- include "hardened.image" . | nindent 10 }}
          args:
            - --owner=hardened
            - --memory={{ .Values.admission.memoryLimit }}
            - limit
          {{- include "hardened.unprivileged" . | nindent 10 }}
          resources:
            requests: {cpu: 5m, memory: 16Mi}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hardened-limits
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hardened-limits
rules:
  - {apiGroups: [""], resources: [namespaces, limitranges], verbs: [list]}
  - {apiGroups: [""], resources: [limitranges], resourceNames: [hardened-memory], verbs: [create, patch, delete]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], resourceNames: [hardened], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hardened-limits
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hardened-limits}
subjects:
  - {kind: ServiceAccount, name: hardened-limits, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
