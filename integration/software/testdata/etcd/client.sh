await etcdctl endpoint health
for n in $(seq 10); do etcdctl put "items/$n" "$n" >&2; done
echo "keys $(etcdctl get items/ --prefix --write-out json | jq .count)"
etcdctl lock turn echo locked
etcdctl defrag >&2
etcdctl snapshot save copy.db | grep -o 'Snapshot saved'
