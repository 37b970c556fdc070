exec memcached --user memcache
