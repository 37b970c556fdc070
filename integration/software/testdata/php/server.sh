exec /usr/sbin/php-fpm8* --nodaemonize --force-stderr --fpm-config /case/fpm.conf
