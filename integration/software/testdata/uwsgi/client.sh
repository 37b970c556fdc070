await nc -z 127.0.0.1 80
curl -sSf --parallel --parallel-max 4 '127.0.0.1/[1-99]' >visits
curl -sSf 127.0.0.1
