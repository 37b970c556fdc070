useradd --create-home guest
ssh-keygen -q -t ed25519 -N '' -f key
install -D -m 644 key.pub /home/guest/.ssh/authorized_keys
mkdir -p /run/sshd
exec /usr/sbin/sshd -D -e
