await curl -s 127.0.0.1
curl -sS --output copy --write-out 'before the route %{http_code}\n' 127.0.0.1/blob
# The server learns of this through inotify.
cp /case/routes.yaml routes
await curl -sf --output copy 127.0.0.1/blob
cmp blob copy && echo proxied intact
