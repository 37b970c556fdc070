await valkey-cli -e ping
valkey-benchmark -n 2000 -c 10 incr counter >&2
valkey-cli -p 6380 replicaof 127.0.0.1 6379
await sh -c 'valkey-cli -p 6380 info | grep master_link_status:up'
echo "replicated $(valkey-cli -p 6380 get counter)"
