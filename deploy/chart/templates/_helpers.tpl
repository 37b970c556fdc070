{{/* The names that `hardened install` registers, with spaces between. Like the runtime, it ignores case. */}}
{{- define "hardened.handlers" -}}
  {{- $config := fromToml (lower .Values.config) -}}
  {{- with $config.Error }}{{ fail (print "config is not TOML: " .) }}{{ end -}}
  {{- $handlers := list "hardened" -}}
  {{- range $menu := append (values ($config.namespaces | default dict)) $config -}}
    {{- range $menu.selectable -}}
      {{- if not (regexMatch "^[a-z0-9-]*[a-z0-9]$" .) -}}
        {{- fail (printf "the profile %q cannot name a RuntimeClass: use letters, digits and inner hyphens" .) -}}
      {{- end -}}
      {{- $handlers = append $handlers (print "hardened-" .) -}}
    {{- end -}}
  {{- end -}}
  {{- $handlers | uniq | sortAlpha | join " " -}}
{{- end -}}

{{- define "hardened.image" -}}
image: {{ required "set image to what `make image` built" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
{{- end -}}

{{- define "hardened.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* It is root because the runtime takes only root's files. As their owner, it needs no capability. */}}
{{- define "hardened.secretWriter" -}}
{{ include "hardened.image" . }}
securityContext:
  runAsUser: 0
  runAsGroup: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: secret, mountPath: /secret, readOnly: true}
  - {name: node-secrets, mountPath: /etc/hardened/secrets}
{{- end -}}

{{- define "hardened.secretVolumes" -}}
- name: secret
  secret: {secretName: {{ .Values.secretName | quote }}, defaultMode: 256} # 0400
- name: node-secrets
  hostPath: {path: /etc/hardened/secrets, type: DirectoryOrCreate}
{{- end -}}
