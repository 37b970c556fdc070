<?php
$db = new PDO('sqlite:/tmp/visits.db');
$db->exec('create table if not exists visits (n); insert into visits values (1)');
printf("\nvisit %d as %s, %s\n", $db->query('select count(*) from visits')->fetchColumn(),
	posix_getpwuid(posix_geteuid())['name'], opcache_is_script_cached(__FILE__) ? 'cached' : 'not cached');
