getcap /opt/capable/ping
/opt/capable/ping -c 1 127.0.0.1 | grep -o '1 received'
