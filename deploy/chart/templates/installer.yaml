apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hardened-installer
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hardened-installer}
  # A change that fails stops at the first node.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hardened-installer}
      annotations:
        hardened/config-checksum: {{ .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: hardened-installer
      hostPID: true
      hostNetwork: true
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      # So the pod is ready only once its node is, and nothing privileged stays running.
      initContainers:
        {{- if .Values.secretName }}
        # First, so that the files are there before the node is labelled.
        - name: secrets
          args: [--secret=/secret, write-secrets]
          {{- include "hardened.secretWriter" . | nindent 10 }}
        {{- end }}
        - name: install
          {{- include "hardened.image" . | nindent 10 }}
          args:
            - --node=$(NODE)
            - --config=/config/config.toml
            - {{ print "--bin-dir=" .Values.binDir | toJson }}
            - {{ print "--engine-config=" .Values.containerd.config | toJson }}
            {{- /* The kubelet would expand $(NAME), and halve the shell's $$. */}}
            - {{ print "--restart=" .Values.containerd.restart | replace "$" "$$" | toJson }}
            - install
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {privileged: true}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
      containers:
        - name: wait
          {{- include "hardened.image" . | nindent 10 }}
          args: [wait]
          {{- include "hardened.unprivileged" . | nindent 10 }}
          resources:
            requests: {cpu: 1m, memory: 8Mi}
      volumes:
        - name: config
          configMap: {name: hardened-config}
        {{- if .Values.secretName }}
        {{- include "hardened.secretVolumes" . | nindent 8 }}
        {{- end }}
