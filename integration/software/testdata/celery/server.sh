valkey-server --save '' --daemonize yes
await valkey-cli -e ping
exec celery --workdir /case --app tasks worker --concurrency 2 --uid nobody --without-mingle
