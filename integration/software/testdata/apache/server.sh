head -c 4M /dev/urandom >/var/www/html/blob
install -D -t /var/www/cgi-bin /case/hello
sed -i s,/usr/lib/cgi-bin,/var/www/cgi-bin, /etc/apache2/conf-available/serve-cgi-bin.conf
a2enmod -q cgid ssl >&2
openssl req -quiet -x509 -nodes -subj /CN=localhost \
	-keyout /etc/ssl/private/ssl-cert-snakeoil.key -out /etc/ssl/certs/ssl-cert-snakeoil.pem
a2ensite -q default-ssl >&2
ln -sf /dev/stderr /var/log/apache2/error.log
set +u
. /etc/apache2/envvars
mkdir -p "$APACHE_RUN_DIR/socks"
exec apache2 -DFOREGROUND
