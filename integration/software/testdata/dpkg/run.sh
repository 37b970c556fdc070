install -D -m 644 /case/control package/DEBIAN/control
install /case/postinst package/DEBIAN
install -D /case/greet package/usr/bin/greet
dpkg-deb --build package greeter.deb >&2

dpkg -i greeter.deb >&2
greet
stat --format '%U %a' /var/lib/greeter
dpkg-query --show --showformat '${Status}\n' greeter
dpkg --purge greeter >&2
test ! -e /usr/bin/greet && echo purged
