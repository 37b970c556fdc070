# Other engines than the machine's Docker. They are unpacked under build/, and never installed.

CONTAINERD_VERSION := v2.4.2
KUBERNETES_VERSION := 1.34.3

.PHONY: test-engines test-docker26 test-containerd test-kubernetes test-verdicts test-podman test-registration containerd kubernetes

test-engines: test-docker26 test-containerd test-kubernetes test-podman test-registration

LANE = $(GO) test -count=1 -timeout 60m $(TESTFLAGS)

# Runs a lane through the shim, and then through the plain runtime. SHIM=true or SHIM=false picks one.
SHIM ?= true false
both-ways = for shim in $(SHIM); do HARDENED_TEST_SHIM=$$shim $(1) || exit; done

# Debian 13 has Docker 26.
build/docker26:
	@scripts/need deb:mmdebstrap
	rm -rf $@.part && mkdir -p $(@D)
	mmdebstrap --quiet --variant=extract --include=docker.io,docker-cli,containerd trixie $@.part $$(scripts/debian-mirror)
	mv $@.part $@

test-docker26: build/docker26
	@scripts/need test
	$(call both-ways,HARDENED_TEST_DOCKER=$(CURDIR)/$< $(LANE) -run Docker ./integration ./integration/task)

build/containerd/containerd:
	GOBIN=$(CURDIR)/$(@D) CGO_ENABLED=0 $(GO) install -tags no_btrfs,no_devmapper,no_zfs \
		$(foreach name,containerd-shim-runc-v2 ctr containerd,github.com/containerd/containerd/v2/cmd/$(name)@$(CONTAINERD_VERSION))

containerd: build/containerd/containerd
	@scripts/need test deb:containernetworking-plugins

test-containerd: containerd
	HARDENED_TEST_CONTAINERD=$(CURDIR)/build/containerd $(LANE) -tags lane ./integration/containerd ./integration/shim

test-registration: containerd build/docker26
	$(LANE) -tags lane ./integration/registration
	HARDENED_TEST_DOCKER=$(CURDIR)/build/docker26 $(LANE) -tags lane -run Docker ./integration/registration

build/kubernetes/bin/kubelet:
	@command -v micromamba >/dev/null || { echo "Kubernetes comes from conda-forge: install micromamba first." >&2; exit 1; }
	micromamba create -qy -p $(CURDIR)/build/kubernetes -c conda-forge \
		$(foreach part,server node client,kubernetes-$(part)=$(KUBERNETES_VERSION)) etcd kubernetes-helm

kubernetes: containerd build/kubernetes/bin/kubelet

test-kubernetes:
	$(call both-ways,$(LANE) -tags lane ./integration/kubernetes)

# Each program that goes too far gets its verdict 20 times, and 20 more with a core kept busy.
test-verdicts:
	HARDENED_TEST_ROUNDS=20 $(LANE) -p 1 -tags lane -run Hog ./integration/task ./integration/kubernetes

test-podman:
	@scripts/need test deb:podman deb:containernetworking-plugins
	$(LANE) -tags lane ./integration/podman
