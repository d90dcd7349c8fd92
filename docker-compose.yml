# docker compose up          on the CPU
# docker compose up gpu      on an NVIDIA GPU, in its place
# With no PRICEFIT_API_KEY, the service makes one: docker compose exec pricefit cat /model_store/api_key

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

volumes:
  model_store:
