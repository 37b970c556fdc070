export HOME=/var/lib/rabbitmq
exec gosu rabbitmq /usr/lib/rabbitmq/bin/rabbitmq-server
