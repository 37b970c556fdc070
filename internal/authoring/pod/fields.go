package pod

// These are the fields of Kubernetes' API that bear on a plan.

type pod struct {
	RuntimeClassName string      `yaml:"runtimeClassName"`
	HostNetwork      bool        `yaml:"hostNetwork"`
	HostPID          bool        `yaml:"hostPID"`
	HostIPC          bool        `yaml:"hostIPC"`
	HostUsers        *bool       `yaml:"hostUsers"`
	MountsToken      *bool       `yaml:"automountServiceAccountToken"`
	InitContainers   []container `yaml:"initContainers"`
	Containers       []container
	Volumes          []volume
}

type volume struct {
	Name      string
	HostPath  *struct{ Path string } `yaml:"hostPath"`
	Projected struct{ Sources []projection }
}

type projection struct {
	Token any `yaml:"serviceAccountToken"`
}

func (p projection) isToken() bool { return p.Token != nil }

type container struct {
	Name string
	TTY  bool
	Env  []struct {
		Name, Value string
		ValueFrom   *struct{} `yaml:"valueFrom"`
	}
	Resources    struct{ Limits struct{ Memory, CPU string } }
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
		SubPath   string `yaml:"subPath"`
		ReadOnly  bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
	VolumeDevices []struct {
		DevicePath string `yaml:"devicePath"`
	} `yaml:"volumeDevices"`
	Security struct {
		Privileged   bool
		Escalates    *bool `yaml:"allowPrivilegeEscalation"`
		ReadOnlyRoot bool  `yaml:"readOnlyRootFilesystem"`
		Capabilities struct{ Add, Drop []string }
	} `yaml:"securityContext"`
}
