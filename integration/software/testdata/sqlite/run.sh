sqlite3 db 'pragma journal_mode = wal; create table items (n)'
# The writers share the log's index in mapped memory, and take turns by file locks.
seq 4 | xargs -P 4 -I @ sqlite3 -cmd '.timeout 200000' db 'insert into items select value from generate_series(1, 1000)'
sqlite3 db 'vacuum; select sum(n) from items; pragma integrity_check'
