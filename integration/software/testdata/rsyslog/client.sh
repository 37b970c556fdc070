await nc -z 127.0.0.1 514
await test -S /dev/log
for way in '' '--udp --server 127.0.0.1 --port 514' '--tcp --server 127.0.0.1 --port 514'; do
	seq 20 | logger --priority local0.info $way
done
await sh -c 'test "$(wc -l <received)" = 60'
sort received | uniq -c | awk '{ print $1, "by", $2 }'
