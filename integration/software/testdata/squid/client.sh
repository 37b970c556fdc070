set -- --silent --fail --proxy 127.0.0.1:3128 http://127.0.0.1:8000/blob
await curl "$@" --output first
curl "$@" --proxytunnel | cmp - blob && echo tunnelled intact
mv blob original
curl "$@" | cmp - original && echo cached intact
