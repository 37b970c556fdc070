install -d -o openldap data
exec slapd -d none -u openldap -g openldap -f /case/slapd.conf
