# Real programs from Debian 13, all in one image, under a real dockerd.
# Other tests can share its root: make the target "software", and use build/software/root.

SOFTWARE := nginx curl postgresql redis-server openssh-server openssh-client python3-pytest python3-pip python3-requests nodejs default-jdk-headless \
	golang-go gcc g++ libc6-dev make git chromium fonts-dejavu-core gdb iputils-ping libcap2-bin procps adduser
# Debian 13 gives no file capabilities to these, but images often do to a server, and Debian 12 and Ubuntu do to ping.
CAPABLE := install -D -t /opt/capable /usr/sbin/nginx /usr/bin/ping && \
	setcap cap_net_bind_service=ep /opt/capable/nginx cap_net_raw=ep /opt/capable/ping

.PHONY: test-software software

software: build/software/root
	@scripts/need test

# Only root may enter the folder, which has setuid programs.
build/software/root: mk/software.mk
	@scripts/need deb:mmdebstrap
	rm -rf --one-file-system $@ $@.part
	install -d -m 700 $(@D)
	mmdebstrap --quiet --variant=apt --include='$(SOFTWARE)' --customize-hook='chroot "$$1" sh -c "$(CAPABLE)"' \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		trixie $@.part $$(scripts/debian-mirror)
	mv $@.part $@ && touch $@

test-software:
	$(LANE) -tags lane ./integration/software
