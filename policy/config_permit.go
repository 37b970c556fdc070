package policy

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/paths"
	"hardened/internal/syscalls"
	"hardened/policy/internal/tomltree"
	"path"
	"slices"
	"strings"
)

func (l *layer) permitReaders() tomltree.Readers {
	return tomltree.Readers{
		"capabilities": assign(l, list(parseCapability), func(p *Profile) *[]string { return &p.Permit.Capabilities }),
		"syscalls":     assign(l, list(parseSyscall), func(p *Profile) *[]string { return &p.Permit.Syscalls }),
		"devices":      assign(l, list(parseHostPath), func(p *Profile) *[]string { return &p.Permit.Devices }),
		"mounts":       assign(l, list(parseMount), func(p *Profile) *[]string { return &p.Permit.Mounts }),
		"variables":    assign(l, list(parseVariable), func(p *Profile) *[]string { return &p.Permit.Variables }),
		"host_namespaces": assign(l, list(parseHostNamespace),
			func(p *Profile) *[]string { return &p.Permit.HostNamespaces }),
		"new_privileges": assign(l, boolean, func(p *Profile) *bool { return &p.Permit.NewPrivileges }),
	}
}

func (l *layer) requireReaders() tomltree.Readers {
	return tomltree.Readers{
		"user_namespace":     assign(l, boolean, func(p *Profile) *bool { return &p.Require.UserNamespace }),
		"no_plain_secrets":   assign(l, boolean, func(p *Profile) *bool { return &p.Require.NoPlainSecrets }),
		"no_service_account": assign(l, boolean, func(p *Profile) *bool { return &p.Require.NoServiceAccount }),
		"no_capabilities":    assign(l, boolean, func(p *Profile) *bool { return &p.Require.NoCapabilities }),
		"one_program":        assign(l, boolean, func(p *Profile) *bool { return &p.Require.OneProgram }),
	}
}

func neverPermitted(what, why string) error {
	return fmt.Errorf("%s can never be permitted: %s", what, why)
}

func parseCapability(text string) (string, error) {
	name := "CAP_" + strings.TrimPrefix(strings.ToUpper(text), "CAP_")
	if slices.Contains(forbiddenCapabilities, name) {
		return "", neverPermitted(name, whyCapabilityForbidden)
	}
	return oneOf(name, "capability", slices.Concat(ordinaryCapabilities, trimmedCapabilities, dangerousCapabilities))
}

func parseSyscall(text string) (string, error) {
	name := strings.ToLower(text)
	if why := syscalls.WhyNeverPermitted(name); why != "" {
		return "", neverPermitted(name, why)
	}
	if _, ok := syscalls.AMD64.Number(name); ok {
		return name, nil // the usual case, without sorting every name
	}
	return oneOf(name, "system call", syscalls.Names())
}

func parseHostPath(text string) (string, error) {
	// A colon alone proves nothing: PCI addresses in /sys and /dev have them.
	switch host, rest, _ := strings.Cut(text, ":"); {
	case strings.Contains(text, ":/"), slices.Contains([]string{"ro", "rw", "rwm", "r", "z", "Z"}, rest):
		return "", fmt.Errorf("%q is written as for docker run; give only the path on the host, %q", text, host)
	case strings.Contains(text, "*"):
		return "", fmt.Errorf("%q is a pattern; give each path in full", text)
	case !path.IsAbs(text):
		return "", fmt.Errorf("%q is not an absolute path", text)
	case path.Clean(text) == "/":
		return "", errors.New("/ can never be permitted; name what is needed")
	}
	return path.Clean(text), nil
}

// parseMount rejects a permit that could cover no mount. One for a folder such as /run still covers the rest of it.
func parseMount(text string) (string, error) {
	clean, err := parseHostPath(text)
	if err != nil {
		return "", err
	}
	resolved := clean
	if paths.IsAtOrBelow(clean, "/var/run") {
		resolved = strings.TrimPrefix(clean, "/var")
	}
	isIn := func(place string) bool { return paths.IsAtOrBelow(resolved, place) }
	switch {
	case slices.Contains(EngineSocketNames(), path.Base(clean)), slices.ContainsFunc(engineSockets, isIn):
		return "", neverPermitted(clean, "an engine's socket gives root on the host")
	case isIn(layout.ConfigDir), isIn(layout.StateDir), isIn(layout.RecordsDir):
		return "", neverPermitted(clean, "it is among hardened's own files")
	}
	return clean, nil
}

func parseHostNamespace(text string) (string, error) {
	name := strings.ToLower(text)
	if name == "mount" {
		return "", errors.New("the host's mount namespace can never be permitted")
	}
	return oneOf(name, "namespace", []string{"network", "pid", "ipc", "uts"})
}
