rule_files:
  - alerts.yml

scrape_configs:
  - job_name: payhook # alerts.yml uses this name
    scrape_interval: 30s
    static_configs:
      - targets: ["127.0.0.1:8470"] # the --listen address of each replica
