set -- --silent --fail --cacert "$HOME/.local/share/caddy/pki/authorities/local/root.crt" --output copy https://localhost/blob
await curl "$@"
for version in --http2 --http3-only; do
	curl "$@" "$version" --write-out 'HTTP/%{http_version} '
	cmp blob copy && echo intact
done
