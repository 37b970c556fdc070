exec setpriv --reuid postgres --regid postgres --init-groups /usr/lib/postgresql/*/bin/postgres -D /srv/data -k /tmp -h '*' -c fsync=off \
	-c ssl=on -c ssl_cert_file=/etc/ssl/certs/ssl-cert-snakeoil.pem -c ssl_key_file=/etc/ssl/private/ssl-cert-snakeoil.key
