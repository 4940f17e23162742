# Prometheus for the compose file. Scrape every coordinator: any of them can become the active one.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: fencelog
    static_configs:
      - targets: ["coordinator-1:7411", "coordinator-2:7411"]
