head -c 4M /dev/urandom >blob
exec caddy run --config /case/Caddyfile
