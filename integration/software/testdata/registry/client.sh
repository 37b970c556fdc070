blobs=http://127.0.0.1:5000/v2/shop/blobs
head -c 4M /dev/urandom >layer
digest=sha256:$(sha256sum layer | cut -c -64)
await curl -sf 127.0.0.1:5000/v2/
upload=$(curl -sSf --request POST --write-out '%header{location}' $blobs/uploads/)
curl -sSf --upload-file layer --write-out 'pushed %{http_code}\n' "$upload&digest=$digest"
curl -sSf "$blobs/$digest" | cmp - layer && echo pulled intact
