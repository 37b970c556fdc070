timeout 60 sh -c 'until ssh-keyscan 127.0.0.1 >hosts; do sleep 0.2; done'
set -- -i key -o UserKnownHostsFile=hosts -o BatchMode=yes
# A login with a terminal goes through PAM, and writes the login records.
ssh "$@" -tt guest@127.0.0.1 'whoami; tty' | tr -d '\r'
scp "$@" /usr/bin/ssh guest@127.0.0.1:copy
cmp /usr/bin/ssh /home/guest/copy && echo copied intact
echo "forwarded $(ssh "$@" -W 127.0.0.1:22 guest@127.0.0.1 </dev/null | head -c 7)"
