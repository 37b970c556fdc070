await dig @127.0.0.1 db.test
dig @127.0.0.1 +short db.test
echo 192.0.2.2 db.test >hosts
kill -HUP 1
await sh -c 'dig @127.0.0.1 +short db.test | grep -x 192.0.2.2'
dig @"$(hostname -i)" +tcp +short -x 192.0.2.2
