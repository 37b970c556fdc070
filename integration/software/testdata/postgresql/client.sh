export PGHOST=127.0.0.1
sql() { psql --quiet --tuples-only --no-align --command "$@"; }

timeout 60 sh -c 'until pg_isready --quiet; do sleep 0.2; done'
pgbench --initialize --quiet
pgbench --client 4 --transactions 50 | grep -o 'processed: .*'
echo "balanced $(sql 'select (select sum(abalance) from pgbench_accounts) = (select sum(delta) from pgbench_history)')"
# Parallel workers talk through shared memory.
sql 'set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0;
	explain analyze select sum(abalance) from pgbench_accounts' | grep -o 'Workers Launched: .*'
createdb copy
pg_dump --format custom | pg_restore --dbname copy
echo "restored $(sql 'select count(*) from pgbench_accounts' copy)"
