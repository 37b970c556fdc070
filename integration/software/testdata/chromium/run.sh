python3 -m http.server --bind 127.0.0.1 --directory /case 8000 >&2 &
timeout 60 sh -c 'until curl -so /dev/null 127.0.0.1:8000; do sleep 0.1; done'

# Chromium's own sandbox needs a user namespace, which Docker's filter denies under runc too.
# The flags after that one keep it from calling home.
browse() {
	chromium --headless --no-sandbox --disable-background-networking --disable-component-update \
		--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --virtual-time-budget=10000 "$@" http://127.0.0.1:8000
}
browse --dump-dom --screenshot=page.png --print-to-pdf=page.pdf | sed -n 's|.*<p id="result">\(.*\)</p>.*|\1|p'
head -c 4 page.png | tail -c 3
echo
head -c 4 page.pdf
