exec prometheus-node-exporter
