await curl -sf --output first 127.0.0.1/blob
mv blob original
curl -sSf 127.0.0.1/blob | cmp - original && echo cached intact
varnishadm ban req.url == /blob >&2
curl -sS --output copy --write-out 'after a ban %{http_code}\n' 127.0.0.1/blob
