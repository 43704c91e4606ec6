# For the demo profile of docker-compose.yml. The rules and the dashboard expect the job to be named `dlqw`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: dlqw
    authorization:
      credentials_file: /secrets/metrics/token
    static_configs:
      - targets: ["server:8080", "worker:8081"]
