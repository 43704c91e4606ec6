# docker compose up --detach                    the workbench, for your own brokers
# docker compose --profile demo up --detach     with RabbitMQ, a sample shop and Prometheus
# docker compose exec server cat /secrets/workbench/admin-password
name: dlq-workbench

x-confined: &confined
  build: { context: ., target: workbench }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-workbench: &workbench
  <<: *confined
  restart: unless-stopped
  # A worker takes up to 25 seconds to finish what is on its way.
  stop_grace_period: 30s
  env_file: [{ path: .env, required: false }]
  environment:
    DLQW_DATABASE_URL_FILE: /secrets/workbench/database-url
    DLQW_MASTER_KEY_FILE: /secrets/workbench/master-key
    DLQW_ADMIN_PASSWORD_FILE: /secrets/workbench/admin-password
    DLQW_METRICS_TOKEN_FILE: /secrets/metrics/token
    # What .env says of these three is in the files.
    DLQW_MASTER_KEY: ""
    DLQW_ADMIN_PASSWORD: ""
    DLQW_METRICS_TOKEN: ""
  volumes:
    - secrets-workbench:/secrets/workbench:ro
    - secrets-metrics:/secrets/metrics:ro
  depends_on:
    postgres: { condition: service_healthy }

x-probe: &probe
  interval: 5s
  timeout: 10s
  retries: 24

x-demo: &demo
  <<: *confined
  profiles: [demo]
  build: { context: ., target: demo }

services:
  secrets:
    <<: *confined
    # New volumes belong to root.
    user: root
    network_mode: none
    command: [make-secrets, /secrets]
    environment:
      DLQW_MASTER_KEY: ${DLQW_MASTER_KEY:-}
      DLQW_ADMIN_PASSWORD: ${DLQW_ADMIN_PASSWORD:-}
      DLQW_METRICS_TOKEN: ${DLQW_METRICS_TOKEN:-}
    volumes:
      - secrets-workbench:/secrets/workbench
      - secrets-database:/secrets/database
      - secrets-metrics:/secrets/metrics
      - secrets-demo:/secrets/demo

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: dlqw
      POSTGRES_PASSWORD_FILE: /secrets/database/password
    volumes:
      - database:/var/lib/postgresql
      - secrets-database:/secrets/database:ro
    healthcheck:
      <<: *probe
      # Over TCP, which the image opens only once it has created the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dlqw]
    depends_on:
      secrets: { condition: service_completed_successfully }

  server:
    <<: *workbench
    command: [dlqw-server]
    ports: ["${PUBLISH_ON:-127.0.0.1:8080}:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, dlqw-server, health]

  worker:
    <<: *workbench
    command: [dlqw-worker]
    healthcheck:
      <<: *probe
      test: [CMD, dlqw-worker, health]

  rabbitmq:
    profiles: [demo]
    image: rabbitmq:4.2-management
    hostname: rabbitmq
    user: rabbitmq
    environment:
      RABBITMQ_CONFIG_FILE: /secrets/demo/rabbitmq.conf
    ports: ["127.0.0.1:15672:15672"]
    volumes: ["secrets-demo:/secrets/demo:ro"]
    healthcheck:
      <<: *probe
      test: [CMD, rabbitmq-diagnostics, --quiet, check_port_listener, "15672"]
    depends_on:
      secrets: { condition: service_completed_successfully }

  shop:
    <<: *demo
    init: true
    restart: on-failure
    command: [sh, -c, "DLQW_TEST_AMQP_URL=amqp://shop:$$(cat /secrets/demo/password)@rabbitmq exec shop"]
    environment:
      DLQW_TEST_MANAGEMENT_URL: http://rabbitmq:15672
    volumes: ["secrets-demo:/secrets/demo:ro"]
    depends_on:
      rabbitmq: { condition: service_healthy }

  connect-shop:
    <<: *demo
    command: [connect, /secrets, "amqp://shop@rabbitmq/shop", "http://rabbitmq:15672"]
    environment:
      DLQW_URL: http://server:8080
    volumes:
      - secrets-workbench:/secrets/workbench:ro
      - secrets-demo:/secrets/demo:ro
    depends_on:
      server: { condition: service_healthy }
      shop: { condition: service_started }

  prometheus:
    profiles: [demo]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - secrets-metrics:/secrets/metrics:ro
    depends_on:
      server: { condition: service_healthy }

volumes:
  database:
  # It holds the master key. Back it up: the database cannot be read without it.
  secrets-workbench:
  secrets-database:
  secrets-metrics:
  secrets-demo:
