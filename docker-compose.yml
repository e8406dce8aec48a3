services:
  redis:
    image: redis:8
    command: ["redis-server", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    ports:
      - "127.0.0.1:${BAYESTREAM_REDIS_PORT:-6379}:6379" # It has no password.
    volumes:
      - redis-data:/data
    healthcheck:
      # redis-cli exits 0 on an error reply, such as LOADING.
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 3s
      retries: 60
    restart: unless-stopped

  worker:
    build: .
    environment:
      BAYESTREAM_URL: redis://redis:6379
      BAYESTREAM_MODEL: ${BAYESTREAM_MODEL:-default}
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "bayestream", "health"]
      interval: 15s
      timeout: 10s
      start_period: 15s
      retries: 3
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  redis-data:
