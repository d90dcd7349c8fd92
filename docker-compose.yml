# docker compose up                     on the CPU
# docker compose up gpu                 on an NVIDIA GPU, in its place
# docker compose up proxy               the cluster profile, on port 8080: see docs/scaling.md
# docker compose --profile "*" down     stops any of them; a plain `down` stops only the first
# With no PRICEFIT_API_KEY, the service makes one: docker compose exec SERVICE cat /model_store/api_key
# SERVICE is pricefit, gpu or api-1.

x-service: &service
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  ports:
    - 127.0.0.1:8000:8000
  volumes:
    - model_store:/model_store
  environment:
    - PRICEFIT_API_KEY
    - PRICEFIT_PREDICT_KEY
    - PRICEFIT_CORS_ORIGINS

x-member: &member
  profiles: [cluster]
  build: { context: ., target: cpu }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    scheduler: { condition: service_started }
  volumes:
    - cluster_store:/model_store
    - secrets:/secrets:ro
  environment:
    - PRICEFIT_API_KEY
    - PRICEFIT_PREDICT_KEY
    - PRICEFIT_CORS_ORIGINS
    - PRICEFIT_DATABASE_URL=postgresql://pricefit@postgres/pricefit?passfile=/secrets/pgpass
    - PRICEFIT_SCHEDULER=tls://scheduler:8786
    - PRICEFIT_SCHEDULER_CA=/secrets/cluster.pem
    - PRICEFIT_SCHEDULER_CERT=/secrets/cluster.pem
    - PRICEFIT_SCHEDULER_KEY=/secrets/cluster.key

services:
  pricefit:
    <<: *service
    build: { context: ., target: cpu }

  gpu:
    <<: *service
    profiles: [gpu]
    build: { context: ., target: gpu }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

  # Makes the cluster's certificate and the database's password, once.
  secrets:
    profiles: [cluster]
    build: { context: ., target: cpu }
    user: root
    healthcheck: { disable: true }
    working_dir: /secrets
    volumes:
      - secrets:/secrets
    command:
      - sh
      - -ec
      - |
        umask 077
        if [ ! -e pgpass ]; then
          openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=pricefit -out cluster.pem -keyout cluster.key
          openssl rand -hex 32 > password
          echo "*:*:*:pricefit:$$(cat password)" > pgpass
        fi
        chown pricefit *

  postgres:
    profiles: [cluster]
    image: postgres:17
    restart: unless-stopped
    depends_on:
      secrets: { condition: service_completed_successfully }
    volumes:
      - catalogue:/var/lib/postgresql/data
      - secrets:/secrets:ro
    environment:
      POSTGRES_USER: pricefit
      POSTGRES_PASSWORD_FILE: /secrets/password
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pricefit]
      interval: 2s
      start_period: 60s

  scheduler:
    <<: *member
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck: { disable: true }
    environment: []
    volumes:
      - secrets:/secrets:ro
    command: >
      dask scheduler --protocol tls --host scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /secrets/cluster.pem --tls-cert /secrets/cluster.pem --tls-key /secrets/cluster.key

  trainer:
    <<: *member
    healthcheck: { disable: true }
    command: pricefit trainer
    deploy: { replicas: 2 }

  api-1: *member
  api-2: *member

  proxy:
    profiles: [cluster]
    image: caddy:2
    restart: unless-stopped
    depends_on: [api-1, api-2, trainer]
    ports:
      - 127.0.0.1:8080:8080
    configs:
      - { source: proxy, target: /etc/caddy/Caddyfile }

configs:
  proxy:
    content: |
      {
        admin off
      }
      :8080 {
        reverse_proxy api-1:8000 api-2:8000 {
          lb_policy round_robin
          lb_try_duration 10s
          fail_duration 5s
        }
      }

volumes:
  model_store:
  cluster_store:
  catalogue:
  secrets:
