publish() { printf 'PUB %s reply %d\r\n%s\r\n' "$1" ${#2} "$2"; }
holds() { await sh -c "curl -sf 127.0.0.1:8222/jsz | jq -e '.$1 == $2'" && echo "$1 $2"; }

await curl -sf 127.0.0.1:8222/healthz
{
	printf 'CONNECT {}\r\n'
	publish '$JS.API.STREAM.CREATE.jobs' '{"name": "jobs", "storage": "file"}'
	holds streams 1 >>seen
	for n in $(seq 100); do publish jobs "$n"; done
	holds messages 100 >>seen
} | nc -N 127.0.0.1 4222 >&2
cat seen
