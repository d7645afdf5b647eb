# StillYou on one machine. docs/deploy.md explains it, and lists the variables that .env may set.
#
#   docker compose up --wait
#   docker compose --profile gateway --profile monitoring up --wait
name: stillyou

x-confined: &confined
  user: "65532:65532"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  args: [RUST_IMAGE, PYTHON_IMAGE]

x-settings: &settings
  STILLYOU_CONFIG: /etc/stillyou/stillyou.toml
  STILLYOU_DATABASE__URL__FILE: /secrets/database-url
  STILLYOU_ENCRYPTION__KEY_ID: k1
  STILLYOU_ENCRYPTION__KEYS__K1__FILE: /secrets/encryption-key
  STILLYOU_TLS__CERTIFICATE: /secrets/cert.pem
  STILLYOU_TLS__KEY: /secrets/key.pem

x-command: &command
  <<: *confined
  image: &image ${IMAGE:-stillyou}:local
  pull_policy: never
  environment: *settings
  volumes:
    # The folder, since an editor replaces a file, and a mount of that file would keep the old one.
    - &config ./config:/etc/stillyou:ro
    - &secrets server-secrets:/secrets:ro
  networks: [database]
  healthcheck: {disable: true}
  depends_on: &migrated
    migrate: {condition: service_completed_successfully}

x-lasting: &lasting
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 20m, max-file: "5"}}

x-server: &server
  <<: [*confined, *lasting]
  image: *image
  pull_policy: never
  volumes: [*config, *secrets]
  networks:
    database:
    default: {aliases: [servers]}
  stop_grace_period: 20s
  depends_on: *migrated

services:
  secrets:
    image: &postgres ${POSTGRES_IMAGE:-postgres:17-bookworm}
    entrypoint: [bash, /scripts/secrets.sh]
    network_mode: none
    environment:
      TLS_NAMES: ${TLS_NAMES:-}
    volumes:
      - ./compose:/scripts:ro
      - authority:/volumes/authority
      - server-secrets:/volumes/server
      - postgres-secrets:/volumes/postgres
      - envoy-secrets:/volumes/envoy
      - sample-app-secrets:/volumes/sample-app
      - prometheus-secrets:/volumes/prometheus
      - prometheus-data:/volumes/prometheus-data
      - grafana-secrets:/volumes/grafana

  postgres:
    <<: *lasting
    image: *postgres
    command: [postgres, --ssl=on, --ssl_cert_file=/secrets/cert.pem, --ssl_key_file=/secrets/key.pem, --max_connections=300]
    environment:
      POSTGRES_PASSWORD_FILE: /secrets/superuser-password
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - postgres-secrets:/secrets:ro
      - ./compose/database.sql:/docker-entrypoint-initdb.d/database.sql:ro
    networks: [database]
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, on which the server that sets the database up does not listen.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      start_period: 5m
    depends_on:
      secrets: {condition: service_completed_successfully}

  migrate:
    <<: *command
    build: {<<: *build, target: stillyou}
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  stillyou:
    <<: *server
    environment: *settings
    ports:
      - ${BIND:-127.0.0.1}:${GRPC_PORT:-50051}:50051
      - ${BIND:-127.0.0.1}:${HTTP_PORT:-50052}:50052

  # The gateway profile is for trying things out. The sample app signs anyone in, so its ports stay on
  # loopback, and only these replicas accept its tokens.
  replica:
    <<: *server
    profiles: [gateway]
    deploy: {replicas: 2}
    environment:
      <<: *settings
      STILLYOU_IDENTITY_PROVIDER__ISSUER: sample-app
      STILLYOU_IDENTITY_PROVIDER__AUDIENCE: sample-app
      STILLYOU_IDENTITY_PROVIDER__JWKS_URL: https://sample-app:8443/keys
      STILLYOU_IDENTITY_PROVIDER__STEP_UP_ACR: phr
      SSL_CERT_FILE: /secrets/ca.pem

  envoy-key:
    <<: *command
    profiles: [gateway]
    command: [keys, create, envoy, --role=policy, --out=/out/api-key]
    volumes: [*config, *secrets, "envoy-secrets:/out"]

  envoy:
    <<: [*confined, *lasting]
    profiles: [gateway]
    image: ${ENVOY_IMAGE:-envoyproxy/envoy:v1.40-latest}
    entrypoint: [bash, /scripts/envoy.sh]
    volumes:
      - ./compose:/scripts:ro
      - ./envoy:/template:ro
      - envoy-secrets:/secrets:ro
    tmpfs: [/tmp]
    ports:
      - 127.0.0.1:${APP_PORT:-8080}:8080
      - 127.0.0.1:${BALANCED_PORT:-50061}:50061
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8080"]
      interval: 2s
      start_period: 1m
    depends_on:
      envoy-key: {condition: service_completed_successfully}
      replica: {condition: service_healthy}
      sample-app: {condition: service_started}

  sample-app-key:
    <<: *command
    profiles: [gateway]
    command: [keys, create, sample-app, --role=backend, --out=/out/api-key]
    volumes: [*config, *secrets, "sample-app-secrets:/out"]

  sample-app:
    <<: [*confined, *lasting]
    profiles: [gateway]
    image: ${IMAGE:-stillyou}-sample-app:local
    pull_policy: never
    build: {<<: *build, target: sample-app}
    command: [--stillyou=https://replica:50051, --secrets=/secrets]
    volumes: ["sample-app-secrets:/secrets:ro"]
    ports: ["127.0.0.1:${SIGN_IN_PORT:-8443}:8443"]
    depends_on:
      sample-app-key: {condition: service_completed_successfully}

  prometheus-key:
    <<: *command
    profiles: [monitoring]
    command: [keys, create, prometheus, --role=metrics, --out=/out/api-key]
    volumes: [*config, *secrets, "prometheus-secrets:/out"]

  prometheus:
    <<: [*confined, *lasting]
    profiles: [monitoring]
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/data]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus-secrets:/secrets:ro
      - prometheus-data:/data
    # It asks for no password.
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    depends_on:
      prometheus-key: {condition: service_completed_successfully}
      stillyou: {condition: service_started}

  grafana:
    <<: *lasting
    profiles: [monitoring]
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.1.0}
    cap_drop: [ALL]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/admin-password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/stillyou.json:ro
      - grafana-secrets:/secrets:ro
      - grafana-data:/var/lib/grafana
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    depends_on: [prometheus]

networks:
  database: {internal: true}

volumes:
  authority:
  server-secrets:
  postgres-secrets:
  postgres-data:
  envoy-secrets:
  sample-app-secrets:
  prometheus-secrets:
  prometheus-data:
  grafana-secrets:
  grafana-data:
