# Scrapes one daemon on this host. Add a target for each further one.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: softsensor # the rules go by this name
    static_configs:
      - targets: ["127.0.0.1:9464"]
