apiVersion: v1
kind: ConfigMap
metadata:
  name: hardened-config
  namespace: {{ .Release.Namespace }}
data:
  config.toml: {{ .Values.config | toJson }}
