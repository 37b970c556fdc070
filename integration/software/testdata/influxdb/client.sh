await curl -sf 127.0.0.1:8086/ping
influx -execute 'create database metrics'
seq 1000 | sed 's/.*/load value=& &/' | curl -sSf --data-binary @- '127.0.0.1:8086/write?db=metrics'
influx -database metrics -format csv -execute 'select sum(value) from load' | tail -n 1
influxd backup -portable copy >&2
influxd restore -portable -db metrics -newdb copy copy >&2
await sh -c 'influx -database copy -execute "select count(value) from load" | grep -w 1000'
echo restored
