install -o bind -m 644 /case/shop.zone /var/cache/bind
exec named -g -u bind -c /case/named.conf
