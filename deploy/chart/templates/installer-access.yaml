apiVersion: v1
kind: ServiceAccount
metadata:
  name: hardened-installer
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hardened-installer
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hardened-installer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hardened-installer}
subjects:
  - {kind: ServiceAccount, name: hardened-installer, namespace: {{ .Release.Namespace | quote }}}
---
# A role cannot be narrowed to some labels of one node, and every node holds a token for this one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hardened-installer
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: installer
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:hardened-installer'
  variables:
    - {name: before, expression: "oldObject.metadata.?labels.orValue({})"}
    - {name: after, expression: "object.metadata.?labels.orValue({})"}
  validations:
    - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
      message: the installer may change only the node that it runs on
    - expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        [variables.before, variables.after].all(labels, labels.all(key,
          key.startsWith('handler.hardened/') || variables.before[?key] == variables.after[?key]))
      message: the installer may change only the labels under handler.hardened/
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hardened-installer
spec:
  policyName: hardened-installer
  validationActions: [Deny]
