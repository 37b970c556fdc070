await curl -sf 127.0.0.1/cgi-bin/hello
curl -sSf 127.0.0.1/cgi-bin/hello
curl -sSf --cacert /etc/ssl/certs/ssl-cert-snakeoil.pem https://localhost/blob | cmp - /var/www/html/blob && echo sent intact
ab -n 500 -c 10 http://127.0.0.1/ | awk '/^(Complete|Failed) requests/ { print $1, $3 }'
