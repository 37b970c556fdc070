head -c 4M /dev/urandom >blob
python3 -m http.server 8000 &
await curl -sfI 127.0.0.1:8000
# It compiles its configuration with the C compiler, and loads the result.
exec varnishd -F -a :80 -b 127.0.0.1:8000 -s malloc,32m
