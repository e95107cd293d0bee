# A trace viewer: docker compose up -d, then open http://127.0.0.1:16686
# Send it spans with OTLP_TRACES_ENDPOINT=http://127.0.0.1:4318/v1/traces
services:
  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: # loopback only: traces hold customers' ids, and Jaeger asks for no password
      - "127.0.0.1:16686:16686"
      - "127.0.0.1:4318:4318"
