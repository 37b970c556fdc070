install -d -o nobody -g nogroup store
exec rsync --daemon --no-detach --log-file /dev/stderr --config /case/rsyncd.conf
