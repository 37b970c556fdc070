cp /case/site.conf /etc/nginx/conf.d
head -c 4M /dev/urandom >/var/www/html/blob
exec nginx -g 'daemon off; error_log stderr;'
