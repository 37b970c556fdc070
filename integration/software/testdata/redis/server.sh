exec redis-server --appendonly yes --enable-debug-command local
