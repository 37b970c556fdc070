package driver

import (
	"fmt"
	"hardened/internal/isolation"
	"hardened/policy"
	"hardened/runtime/internal/guest"
	"hardened/runtime/internal/gvisor"
	"os"
)

// For returns the driver of a container. An isolation that has none is an error.
func For(name policy.Isolation, container Container) (Driver, error) {
	switch isolation.Of(name).Name {
	case isolation.Namespaces:
		return hostKernel{}, nil
	case isolation.Gvisor:
		return guestKernel{&gvisor.Kernel{}, container}, nil
	}
	return nil, fmt.Errorf("this release has no driver for the isolation %.80q", name)
}

// Init returns at once, unless a driver has started this process. Its first argument is then the name of the isolation.
func Init() {
	found, _ := For(policy.Isolation(os.Args[1]), Container{})
	if driver, ok := found.(guestKernel); ok {
		guest.Run(driver.kernel, os.Args[2:])
	}
}
