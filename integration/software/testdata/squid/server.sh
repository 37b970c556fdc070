head -c 1M /dev/urandom >blob
touch -d 2020-01-01 blob
python3 -m http.server 8000 &
squid -N -z -f /case/squid.conf
exec squid -N -d 1 -f /case/squid.conf
