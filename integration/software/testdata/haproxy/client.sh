await curl -sf 127.0.0.1
curl -sSf '127.0.0.1/[1-100]' | sort | uniq -c | awk '{ print $1, "to", $3 }'
sed -i s/started/reloaded/ haproxy.cfg
kill -USR2 1
await sh -c 'curl -s 127.0.0.1 | grep reloaded'
echo reloaded
