{{- if .Values.admission.enabled }}
{{- $handlers := include "hardened.handlers" . | splitList " " }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hardened
spec:
  matchConstraints:
    # Afterwards a pod can neither change its class nor drop a memory limit.
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - expression: object.spec.?runtimeClassName.orValue('') in {{ toJson $handlers }}
      message: in this namespace a pod must set runtimeClassName to {{ join " or " $handlers }}
    # The LimitRange has filled them in by now, unless the namespace was labelled a moment ago.
    - expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([])).all(c, c.?resources.?limits[?'memory'].hasValue())
      message: in this namespace every container needs a memory limit, and there is no default yet; set one, or try again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hardened
spec:
  policyName: hardened
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {hardened/enforce: "true"}
{{- end }}
