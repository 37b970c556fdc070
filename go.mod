module hardened

go 1.26.0

require (
	github.com/moby/profiles/seccomp v0.3.0
	github.com/opencontainers/runtime-spec v1.3.0
	github.com/seccomp/libseccomp-golang v0.12.0
	github.com/sirupsen/logrus v1.10.2
	golang.org/x/net v0.63.0
	golang.org/x/sys v0.50.0
	pgregory.net/rapid v1.3.0
)
