# What `make image` builds, under the name by which your nodes find it. It has no default.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The nodes' /etc/hardened/config.toml. Give a file with --set-file config=config.toml.
config: |
  version = 1

# An existing Secret in the chart's namespace. Each key becomes /etc/hardened/secrets/KEY on the nodes.
secretName: ""

# Where the programs go on a node.
binDir: /usr/local/bin

# Left as they are, these two also fit k3s and RKE2, and a containerd whose unit names another config.
containerd:
  config: /etc/containerd/config.toml
  # Run by the node's shell, and only if that file changed.
  restart: systemctl restart containerd

# The nodes that get the runtime.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []

# In namespaces with the label hardened/enforce=true, every pod must use the runtime and have a memory limit.
admission:
  enabled: false
  # For a container that sets none. It takes the place of the profile's limit, and must be within its ceiling.
  memoryLimit: 512Mi
