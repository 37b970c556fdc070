set -- -x -H ldap://127.0.0.1
await ldapwhoami "$@"
{
	printf 'dn: o=shop\nobjectClass: organization\n\n'
	for n in $(seq 100); do printf 'dn: cn=%d,o=shop\nobjectClass: person\nsn: Guest\nuserPassword: word%d\n\n' "$n" "$n"; done
} | ldapadd "$@" -D cn=admin,o=shop -w word >added
echo "found $(ldapsearch "$@" -b o=shop sn=Guest | grep -c ^dn:)"
ldapwhoami "$@" -D cn=42,o=shop -w word42
