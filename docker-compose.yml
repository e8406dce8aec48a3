# Redis needs a password, in the environment or in a file named .env beside this one:
# echo "BAYESTREAM_REDIS_PASSWORD=$(openssl rand -hex 32)" > .env && chmod 600 .env
services:
  redis:
    image: redis:8
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - &password ${BAYESTREAM_REDIS_PASSWORD:?set it to the output of openssl rand -hex 32}
    environment:
      REDISCLI_AUTH: *password # For the health check.
    ports:
      - "127.0.0.1:${BAYESTREAM_REDIS_PORT:-6379}:6379"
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
      BAYESTREAM_URL: &url redis://:${BAYESTREAM_REDIS_PASSWORD}@redis:6379
      BAYESTREAM_MODEL: ${BAYESTREAM_MODEL:-default}
    volumes:
      - &encoders encoders:/home/bayestream/.cache/huggingface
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

  # It is started only on request. Without a token it makes and keeps one, and logs a link that signs in.
  # BAYESTREAM_TOKEN=... docker compose --profile web up
  web:
    build: .
    profiles: ["web"]
    command: ["serve", "--host", "0.0.0.0"]
    environment:
      BAYESTREAM_URL: *url
      BAYESTREAM_HOME: /home/bayestream/data # It keeps its own token there.
      BAYESTREAM_TOKEN: ${BAYESTREAM_TOKEN:-}
      BAYESTREAM_PREDICT_TOKEN: ${BAYESTREAM_PREDICT_TOKEN:-}
      BAYESTREAM_ALLOW_HOST: web ${BAYESTREAM_ALLOW_HOST:-}
    ports:
      - "127.0.0.1:${BAYESTREAM_WEB_PORT:-8000}:8000"
    volumes:
      - *encoders
      - web-data:/home/bayestream/data
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      timeout: 10s
      start_period: 15s
      retries: 3
    stop_grace_period: 30s
    restart: unless-stopped

  # It is started only on request, since it sends texts to an LLM.
  # BAYESTREAM_TEACHER_FLAGS='--endpoint URL --llm NAME' docker compose --profile teacher up
  teacher:
    build: .
    profiles: ["teacher"]
    command: teacher ${BAYESTREAM_TEACHER_FLAGS:-}
    environment:
      BAYESTREAM_URL: *url
      BAYESTREAM_MODEL: ${BAYESTREAM_MODEL:-default}
      BAYESTREAM_LLM_KEY: ${BAYESTREAM_LLM_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    extra_hosts:
      - host.docker.internal:host-gateway # For an LLM on this machine.
    volumes:
      - *encoders
    depends_on:
      redis:
        condition: service_healthy
    stop_grace_period: 70s # It finishes the calls in hand.
    # It exits when its set-up is wrong, and each new start would pay for more calls.
    restart: on-failure:3

volumes:
  redis-data:
  web-data:
  encoders:
