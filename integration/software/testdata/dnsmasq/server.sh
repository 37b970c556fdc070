echo 192.0.2.1 db.test >hosts
exec dnsmasq --keep-in-foreground --log-facility=- --no-resolv --addn-hosts=/tmp/hosts
