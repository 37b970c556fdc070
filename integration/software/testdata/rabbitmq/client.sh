await amqp-declare-queue --durable --queue jobs
seq 100 | amqp-publish --persistent --line-buffered --routing-key jobs
amqp-consume --queue jobs --count 100 cat | awk '{ sum += $1 } END { print "sum", sum }'
# This joins the server's cluster as an Erlang node.
HOME=/var/lib/rabbitmq gosu rabbitmq /usr/lib/rabbitmq/bin/rabbitmqctl --quiet list_queues --no-table-headers name
