PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
export PGDATA=/var/lib/postgresql/data
if [ ! -d $PGDATA ]; then
	echo word | initdb --username shop --pwfile /dev/stdin --auth-local trust --auth-host scram-sha-256 --no-sync
	echo 'host all all all scram-sha-256' >>$PGDATA/pg_hba.conf
	echo 'create table orders (id int primary key, price int)' | postgres --single postgres
fi
exec postgres -h '*' -k /tmp
