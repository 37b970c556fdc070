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
