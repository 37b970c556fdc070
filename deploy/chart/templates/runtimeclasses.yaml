{{- range include "hardened.handlers" . | splitList " " }}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: {{ . }}
handler: {{ . }}
scheduling:
  # The installer sets it once the node's containerd has this handler.
  nodeSelector:
    handler.hardened/{{ . }}: "true"
{{- end }}
