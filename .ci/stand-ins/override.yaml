# Laid over deploy/compose.yaml.
services:
  postgres:
    stop_signal: SIGINT  # As the official image has it, which `docker import` cannot set.
  stillyou:
    ulimits: {nofile: {soft: 256, hard: 4096}}  # To see that `serve` raises the limit.
