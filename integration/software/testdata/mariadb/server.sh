install -d -o mysql data /run/mysqld
gosu mysql mariadb-install-db --datadir=/tmp/data --skip-test-db >&2
exec gosu mysql mariadbd --datadir=/tmp/data
