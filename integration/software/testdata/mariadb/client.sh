sql() { mariadb --batch --skip-column-names --execute "$@"; }

await mariadb-admin ping
sql 'create database shop; create database copy; create user app identified by "word"; grant all on shop.* to app'
sql 'create table items (id int primary key) engine InnoDB; insert into items select seq from seq_1_to_10000;
	begin; delete from items; rollback' --host 127.0.0.1 --user app --password=word shop
echo "sum $(sql 'select sum(id) from items' shop)"
mariadb-dump --single-transaction shop | mariadb copy
echo "restored $(sql 'select count(*) from items' copy)"
