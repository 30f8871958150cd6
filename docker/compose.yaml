# Fluent Bit sends synthetic events to Sediment, which delivers them every ten seconds to the Versity
# S3 Gateway.
#
#   docker compose -f docker/compose.yaml up --build
#   docker compose -f docker/compose.yaml exec sediment sediment cat s3://logs/lake/demo
name: sediment

services:
  fluent-bit:
    image: fluent/fluent-bit:5.1
    command:
      - --input=dummy
      - --tag=demo
      - --prop=rate=10
      - '--prop=dummy={"level":"info","message":"hello"}'
      - --output=forward
      - --match=*
      - --prop=host=sediment
      - --prop=require_ack_response=true
      - --prop=retry_limit=no_limits
    depends_on:
      sediment:
        condition: service_healthy

  sediment:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      SEDIMENT_OUTPUT: s3://logs/lake
      SEDIMENT_BUFFER_FLUSH_INTERVAL: 10s
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_REGION: us-east-1
      AWS_ACCESS_KEY_ID: sediment
      AWS_SECRET_ACCESS_KEY: not-a-secret
    ports:
      - 127.0.0.1:24224:24224
    volumes:
      - buffer:/var/lib/sediment
    read_only: true
    mem_limit: 256m
    # Docker's default of 10 s is shorter than shutdown-timeout.
    stop_grace_period: 30s
    depends_on:
      - s3

  s3:
    image: versity/versitygw:v1.12.0
    # A subdirectory of the gateway's root directory is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/logs && exec versitygw --port :9000 posix /data"]
    environment:
      ROOT_ACCESS_KEY: sediment
      ROOT_SECRET_KEY: not-a-secret
    ports:
      - 127.0.0.1:9000:9000
    volumes:
      - lake:/data

volumes:
  buffer:
  lake:
