# Kafka, Confluent's Schema Registry and two coordinators, for one machine. There are no keys, no
# TLS and no replicas, so every port is published on loopback only. See docs/deploy.md.

x-fencelog: &fencelog
  image: fencelog
  read_only: true
  # RocksDB unpacks its native library here.
  tmpfs: /tmp:exec
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-coordinator: &coordinator
  <<: *fencelog
  command:
    - serve
    - --bootstrap-server=kafka:19092
    - --schema-registry=http://schema-registry:8081
    - --host=0.0.0.0
    - --allow-anonymous
    - --allow-host=coordinator-1,coordinator-2
  depends_on:
    init:
      condition: service_completed_successfully
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.4.0}
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica to fall back on, nothing is acknowledged before it is on disk.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/19092"]
      interval: 2s
      retries: 60
    restart: unless-stopped

  schema-registry:
    image: ${SCHEMA_REGISTRY_IMAGE:-confluentinc/cp-schema-registry:8.3.2}
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMA_REGISTRY_HOST_NAME: schema-registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    depends_on:
      kafka:
        condition: service_healthy
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8081"]
      interval: 2s
      retries: 60
    restart: unless-stopped

  init:
    <<: *fencelog
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: [BASE_IMAGE]
    command:
      - init
      - --bootstrap-server=kafka:19092
      - --schema-registry=http://schema-registry:8081
    depends_on:
      schema-registry:
        condition: service_healthy

  coordinator-1:
    <<: *coordinator
    ports: ["127.0.0.1:7411:7411"]
    volumes: ["coordinator-1:/var/lib/fencelog"]

  coordinator-2:
    <<: *coordinator
    ports: ["127.0.0.1:7412:7411"]
    volumes: ["coordinator-2:/var/lib/fencelog"]

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]
    restart: unless-stopped

volumes:
  kafka:
  coordinator-1:
  coordinator-2:
