await() { timeout 60 sh -c "until curl -s 127.0.0.1:8080/state | grep -q $1; do sleep 0.1; done"; }

await started
curl -sSf "http://$(hostname)/blob" | cmp - /var/www/html/blob && echo sent intact
curl -sSf 127.0.0.1:8080/proxied/blob | cmp - /var/www/html/blob && echo proxied intact
echo "workers $(ps --ppid 1 -o user= | sort -u)"
sed -i s/started/reloaded/ /etc/nginx/conf.d/site.conf
nginx -s reload
await reloaded
echo reloaded
