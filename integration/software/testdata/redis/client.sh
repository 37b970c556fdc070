await() { timeout 60 sh -c "until redis-cli info | grep -q '^$1'; do sleep 0.1; done"; }
field() { redis-cli info | tr -d '\r' | sed -n "s/^$1://p"; }

await loading:0
redis-benchmark -n 2000 -c 10 incr counter >&2
echo "counter $(redis-cli get counter)"
echo "script $(redis-cli eval 'return redis.call("incr", KEYS[1])' 1 counter)"
# Each of these forks the server.
redis-cli bgsave >&2
await rdb_bgsave_in_progress:0
redis-check-rdb dump.rdb >&2
echo "saved $(field rdb_last_bgsave_status)"
redis-cli bgrewriteaof >&2
await aof_rewrite_in_progress:0
echo "rewritten $(field aof_last_bgrewrite_status)"
redis-cli debug loadaof | grep -q OK
echo "reloaded $(redis-cli get counter)"
