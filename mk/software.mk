# Real programs from Debian 13 and conda-forge, under a real dockerd.
# Other tests can share the first root: make the target "software", and use build/software/root.
# The second, build/software/extra, has what only test-software runs, so that the others need not import it.

SOFTWARE := nginx curl postgresql redis-server openssh-server openssh-client python3-pytest python3-pip python3-requests nodejs default-jdk-headless \
	golang-go gcc g++ libc6-dev make git chromium fonts-dejavu-core gdb iputils-ping libcap2-bin procps adduser \
	gunicorn python3-flask python3-psycopg python3-psycopg-pool python3-redis
# Debian 13 gives no file capabilities to these, but images often do to a server, and Debian 12 and Ubuntu do to ping.
CAPABLE := install -D -t /opt/capable /usr/sbin/nginx /usr/bin/ping && \
	setcap cap_net_bind_service=ep /opt/capable/nginx cap_net_raw=ep /opt/capable/ping

EXTRA := mariadb-server memcached sqlite3 etcd-server etcd-client influxdb influxdb-client valkey-server \
	rabbitmq-server amqp-tools mosquitto mosquitto-clients nats-server zookeeper \
	haproxy apache2 caddy varnish squid tomcat10 php-fpm php-sqlite3 libfcgi-bin gunicorn uwsgi-plugin-python3 puma docker-registry \
	postfix bind9 bind9-dnsutils dnsmasq-base slapd ldap-utils prometheus prometheus-node-exporter rsyslog \
	cargo perl r-base-core ffmpeg imagemagick pandoc rsync restic cron supervisor celery \
	python3-ipykernel python3-numpy python3-flask python3-redis python3-pymongo \
	ca-certificates curl gosu jq netcat-openbsd procps tini
EXTRA_CONDA := mongodb=8 traefik=3 dotnet-sdk=10

# bootstrap makes $@.part from the packages $(1), with the further options $(2).
# Only root may enter the folder, which has setuid programs.
define bootstrap
	@scripts/need deb:mmdebstrap
	rm -rf --one-file-system $@ $@.part
	install -d -m 700 $(@D)
	mmdebstrap --quiet --variant=apt --include='$(1)' $(2) --dpkgopt=force-unsafe-io \
		$(foreach dir,doc locale man/man?,--dpkgopt='path-exclude=/usr/share/$(dir)/*') \
		trixie $@.part $$(scripts/debian-mirror)
endef

.PHONY: test-software software

software: build/software/root
	@scripts/need test

build/software/root: mk/software.mk
	$(call bootstrap,$(SOFTWARE),--customize-hook='chroot "$$1" sh -c "$(CAPABLE)"')
	mv $@.part $@ && touch $@

build/software/extra: mk/software.mk
	$(call bootstrap,$(EXTRA))
	micromamba create -qy -p $(CURDIR)/$@.part/opt/conda --relocate-prefix /opt/conda -c conda-forge $(EXTRA_CONDA)
	mv $@.part $@ && touch $@

test-software:
	$(LANE) -tags lane ./integration/software
