await sh -c 'dig @127.0.0.1 +short ns.shop.test | grep -x 127.0.0.1'
printf '%s\n' 'server 127.0.0.1' 'zone shop.test' 'update add note.shop.test 60 TXT added' send | nsupdate
dig @127.0.0.1 +short note.shop.test TXT
echo "transferred $(dig @"$(hostname -i)" +short shop.test AXFR | wc -l)"
