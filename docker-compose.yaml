# Airflow with this provider on Celery, Redis and PostgreSQL, against the simulator. For trying it out:
#   make .env && docker compose up
# `make .env` writes random secrets for this checkout alone. Log in as admin, with ADMIN_PASSWORD from it.
name: patterncache

x-airflow: &airflow
  image: patterncache-airflow
  build: .
  environment: &environment
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/airflow
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
    AIRFLOW__PATTERNCACHE__STORE_CONN_ID: patterncache_store
    AIRFLOW_CONN_PATTERNCACHE_STORE: postgres://airflow:${POSTGRES_PASSWORD}@postgres:5432/patterncache
    AIRFLOW_CONN_PIWEBAPI_DEFAULT: '{"conn_type": "piwebapi", "host": "http://simulator:8765/piwebapi"}'
  volumes:
    - ./dags:/opt/airflow/dags:ro
  depends_on:
    init: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    simulator: {condition: service_healthy}

x-patience: &patience {interval: 15s, timeout: 20s, retries: 10, start_period: 30s}

x-worker: &worker
  <<: *airflow
  command: [celery, worker]
  healthcheck:
    <<: *patience
    test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -d "celery@$$HOSTNAME"

configs:
  store-database:
    content: CREATE DATABASE patterncache;

services:
  postgres:
    image: postgres:16
    environment: {POSTGRES_USER: airflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    configs:
      - {source: store-database, target: /docker-entrypoint-initdb.d/store.sql}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck: {<<: *patience, test: pg_isready -h 127.0.0.1 -U airflow}

  redis:
    image: redis:7.2
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    healthcheck: {<<: *patience, test: redis-cli ping | grep -q PONG}

  simulator:
    image: patterncache-airflow
    build: .
    # Every interface of its container, which publishes no port.
    entrypoint: [patterncache, simulate, --host, 0.0.0.0, --set, request_latency=0.03]
    healthcheck: {<<: *patience, test: "curl --fail http://127.0.0.1:8765/piwebapi"}

  init:
    <<: *airflow
    command:
      - bash
      - -ec
      - |
        airflow db migrate
        airflow patterncache db upgrade
        airflow users create -u admin -p "$$ADMIN_PASSWORD" -r Admin -f Admin -l Account -e admin@example.invalid
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make .env}
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {<<: *patience, test: "curl --fail http://127.0.0.1:8080/api/v2/version"}

  scheduler:
    <<: *airflow
    command: [scheduler]
    healthcheck: {<<: *patience, test: airflow jobs check --job-type SchedulerJob --local}

  dag-processor:
    <<: *airflow
    command: [dag-processor]
    healthcheck: {<<: *patience, test: airflow jobs check --job-type DagProcessorJob --local}

  triggerer:
    <<: *airflow
    command: [triggerer]
    healthcheck: {<<: *patience, test: airflow jobs check --job-type TriggererJob --local}

  worker-1: *worker
  worker-2: *worker

volumes:
  postgres:
