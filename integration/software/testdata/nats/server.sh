exec nats-server --jetstream --store_dir data --http_port 8222
