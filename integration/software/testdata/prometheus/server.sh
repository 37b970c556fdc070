exec prometheus --config.file /case/prometheus.yml --storage.tsdb.path data --web.enable-admin-api
