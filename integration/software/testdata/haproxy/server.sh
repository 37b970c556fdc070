cp /case/haproxy.cfg .
exec haproxy -W -db -f haproxy.cfg
