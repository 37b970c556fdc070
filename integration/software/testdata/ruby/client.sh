await curl -sf 127.0.0.1:3000
curl -sSf '127.0.0.1:3000/?[1-42]' | tail -n 1
