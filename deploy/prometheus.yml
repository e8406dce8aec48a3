# The part of a Prometheus configuration that Bayestream needs.
rule_files:
  - alerts.yml

scrape_configs:
  # Every replica of `serve` gives the same figures, so scrape the Service and not each pod.
  - job_name: bayestream
    scrape_interval: 1m
    scrape_timeout: 50s
    authorization:
      credentials_file: /etc/prometheus/bayestream-token
    static_configs:
      - targets: ["bayestream-web.bayestream.svc:8000"]
