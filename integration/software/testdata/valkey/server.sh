install -d -o valkey primary replica
setpriv --reuid valkey --regid valkey --clear-groups valkey-server --dir replica --port 6380 --daemonize yes
exec setpriv --reuid valkey --regid valkey --clear-groups valkey-server --dir primary --io-threads 2 --repl-diskless-sync-delay 0
