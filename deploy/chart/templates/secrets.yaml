{{- if .Values.secretName }}
# Not in the installer's pod, where root would share the node's pids and network, and hold a token.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hardened-secrets
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hardened-secrets}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hardened-secrets}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      containers:
        - name: secrets
          args: [--secret=/secret, keep-secrets]
          {{- include "hardened.secretWriter" . | nindent 10 }}
          resources:
            requests: {cpu: 1m, memory: 8Mi}
      volumes:
        {{- include "hardened.secretVolumes" . | nindent 8 }}
{{- end }}
