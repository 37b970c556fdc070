scrape_configs:
  - job_name: self
    scrape_interval: 2s
    static_configs: [{targets: ["localhost:9090"]}]
