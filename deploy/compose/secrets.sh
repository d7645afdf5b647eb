#!/bin/bash
# Runs before every start. Makes each secret that is missing, and replaces none but a certificate that is
# near its end or lacks a name. Each service mounts only its own folder.
set -euo pipefail
umask 077
cd /volumes

# Keeps what a command prints, unless the file is there already. An interrupted start leaves no half of it.
once() {
    local file=$1
    shift
    [[ -e $file ]] || { "$@" >"$file.new" && sync "$file.new" && mv "$file.new" "$file"; }
}

new_key() {
    openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256
}

# Without the system's config, which would add extensions of its own.
new_certificate() {
    openssl req -x509 -config /dev/null -addext subjectKeyIdentifier=hash "$@"
}

certify() {
    local folder=$1 name names=()
    shift
    for name in "$@"; do
        if [[ $name =~ ^[0-9.]+$|: ]]; then names+=("IP:$name"); else names+=("DNS:$name"); fi
    done
    if cmp -s authority/ca.pem "$folder/ca.pem" && [[ $(<"$folder/names") == "$*" ]] &&
        openssl x509 -in "$folder/cert.pem" -noout -checkend $((90 * 86400)) >/dev/null; then
        return
    fi
    once "$folder/key.pem" new_key
    new_certificate -key "$folder/key.pem" -subj "/CN=$1" -days 825 -CA authority/ca.pem -CAkey authority/key.pem \
        -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth \
        -addext keyUsage=critical,digitalSignature -addext authorityKeyIdentifier=keyid \
        -addext "subjectAltName=$(IFS=, && echo "${names[*]}")" -out "$folder/cert.pem.new"
    mv "$folder/cert.pem.new" "$folder/cert.pem"
    echo "$*" >"$folder/names"
    cp authority/ca.pem "$folder"
    echo "Issued a certificate for $*"
}

once authority/key.pem new_key
once authority/ca.pem new_certificate -key authority/key.pem -subj "/CN=StillYou private authority" -days 7300 \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
read -ra public_names <<<"localhost 127.0.0.1 ${TLS_NAMES//,/ }"
certify server stillyou replica "${public_names[@]}"
certify postgres postgres
certify envoy envoy localhost 127.0.0.1
certify sample-app sample-app localhost 127.0.0.1
cp authority/ca.pem prometheus

once postgres/superuser-password openssl rand -hex 32
once postgres/stillyou-password openssl rand -hex 32
once server/database-url echo \
    "postgres://stillyou:$(<postgres/stillyou-password)@postgres/stillyou?sslmode=verify-full&sslrootcert=/secrets/ca.pem"
once server/encryption-key openssl rand -base64 32
once grafana/admin-password openssl rand -hex 16

chown -R 65532:65532 server envoy sample-app prometheus
chown 65532:65532 prometheus-data
chown -R postgres:postgres postgres
chown -R 472 grafana
