#!/bin/bash
# Starts Envoy on the shipped config, with one more listener that spreads gRPC calls over the replicas.
set -euo pipefail

config=$(</template/envoy.yaml.template)
for setting in LISTEN_IP=0.0.0.0 LISTEN_PORT=8080 APP_HOST=sample-app APP_PORT=8080 \
    SY_HOST=replica SY_GRPC_PORT=50051 SY_NAME=stillyou SY_CA=/secrets/ca.pem; do
    config=${config//"\${${setting%%=*}}"/${setting#*=}}
done
echo "$config" >/tmp/envoy.yaml

POLICY_KEY=$(</secrets/api-key)
export POLICY_KEY
exec envoy --config-path /tmp/envoy.yaml --config-yaml "$(</scripts/balancer.yaml)" --disable-hot-restart --log-level warning
