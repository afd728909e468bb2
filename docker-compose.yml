# Every service in a container of its own, with two launchers. See docs/services.md.
#   docker compose --profile rabbitmq up --build
#   docker compose --profile kafka up --build
name: millrace

x-settings: &settings
  MILLRACE_DATABASE_URL: postgres://millrace:${POSTGRES_PASSWORD:-millrace}@postgres/millrace
  MILLRACE_URL: http://gateway:9393
  MILLRACE_HEALTH_PORT: '9393'
  MILLRACE_TOKEN: ${MILLRACE_TOKEN:-}
  MILLRACE_MAX_CONCURRENT_TASKS: ${MILLRACE_MAX_CONCURRENT_TASKS:-20}
  MILLRACE_SMTP_URL: ${MILLRACE_SMTP_URL:-}
  MILLRACE_MAIL_FROM: ${MILLRACE_MAIL_FROM:-}

# No service waits for another: each starts alone, and connects when the others are there.
x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test:
      - CMD
      - node
      - -e
      - "fetch('http://127.0.0.1:9393/management/health/readiness').then(({ ok }) => process.exit(ok ? 0 : 1))"
    interval: 15s
    start_period: 60s

x-on-rabbitmq: &on-rabbitmq
  <<: *service
  profiles: [rabbitmq]
  environment:
    <<: *settings
    MILLRACE_BROKER_URL: amqp://millrace:${RABBITMQ_PASSWORD:-millrace}@rabbitmq

x-on-kafka: &on-kafka
  <<: *service
  profiles: [kafka]
  environment:
    <<: *settings
    MILLRACE_BROKER_URL: kafka://kafka:19092

x-apps: &apps ${MILLRACE_APPS:-./tasks}:/opt/tasks:ro

x-roles:
  gateway: &gateway
    command: [serve, gateway]
    volumes: [*apps, 'gateway:/var/lib/millrace']
    ports: ['127.0.0.1:9393:9393']
    networks: { default: { aliases: [gateway] } }
  registry: &registry
    command: [serve, registry]
    volumes: [*apps]
  launcher-1: &launcher-1
    command: [serve, launcher]
    volumes: [*apps, 'launcher-1:/var/lib/millrace']
  launcher-2: &launcher-2
    command: [serve, launcher]
    volumes: [*apps, 'launcher-2:/var/lib/millrace']
  composed-task-runner: &composed-task-runner
    command: [serve, composed-task-runner]
    volumes: [*apps]
  scheduler: &scheduler
    command: [serve, scheduler]
    volumes: [*apps]
  event-subscriber: &event-subscriber
    command: [serve, event-subscriber]
    volumes: [*apps]
  stream-runner: &stream-runner
    command: [serve, stream-runner]
    volumes: [*apps, 'stream-runner:/var/lib/millrace']

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: millrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-millrace}
    command: [postgres, -c, max_connections=300]
    volumes: ['postgres:/var/lib/postgresql/data']

  rabbitmq:
    image: rabbitmq:4
    profiles: [rabbitmq]
    restart: unless-stopped
    # RabbitMQ keeps its data under its host's name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: millrace
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:-millrace}
    ports: ['127.0.0.1:5672:5672']
    volumes: ['rabbitmq:/var/lib/rabbitmq']

  kafka:
    image: apache/kafka:4.4.0
    profiles: [kafka]
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ['127.0.0.1:9092:9092']
    volumes: ['kafka:/var/lib/kafka/data']

  gateway-rabbitmq: { <<: [*gateway, *on-rabbitmq] }
  registry-rabbitmq: { <<: [*registry, *on-rabbitmq] }
  launcher-1-rabbitmq: { <<: [*launcher-1, *on-rabbitmq] }
  launcher-2-rabbitmq: { <<: [*launcher-2, *on-rabbitmq] }
  composed-task-runner-rabbitmq: { <<: [*composed-task-runner, *on-rabbitmq] }
  scheduler-rabbitmq: { <<: [*scheduler, *on-rabbitmq] }
  event-subscriber-rabbitmq: { <<: [*event-subscriber, *on-rabbitmq] }
  stream-runner-rabbitmq: { <<: [*stream-runner, *on-rabbitmq] }

  gateway-kafka: { <<: [*gateway, *on-kafka] }
  registry-kafka: { <<: [*registry, *on-kafka] }
  launcher-1-kafka: { <<: [*launcher-1, *on-kafka] }
  launcher-2-kafka: { <<: [*launcher-2, *on-kafka] }
  composed-task-runner-kafka: { <<: [*composed-task-runner, *on-kafka] }
  scheduler-kafka: { <<: [*scheduler, *on-kafka] }
  event-subscriber-kafka: { <<: [*event-subscriber, *on-kafka] }
  stream-runner-kafka: { <<: [*stream-runner, *on-kafka] }

volumes:
  postgres:
  rabbitmq:
  kafka:
  gateway:
  launcher-1:
  launcher-2:
  stream-runner:
