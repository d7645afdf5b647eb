# shellcheck shell=bash disable=SC2154  # .ci/compose sets the variables
# Makes stand-ins for the images that deploy/ starts from, out of this machine's programs, and points
# the variables that name those images at them. docs/deploy.md says what they leave untested.

# stand_in VARIABLE PATH... imports $scratch/VARIABLE, after adding those paths and the libraries they load.
stand_in() {
    local variable=$1 root=$scratch/$1 file
    shift
    mkdir -p "$root"/{etc,tmp,usr/{bin,sbin,lib,lib64}}
    chmod 1777 "$root/tmp"
    ln -s usr/{bin,sbin,lib,lib64} "$root"
    ln -s bash "$root/bin/sh"
    set -- /usr/bin/bash "$@"
    for file in "$@" $(find "$@" "$root" -type f -perm -u+x -exec ldd {} + 2>/dev/null | grep -oP '/\S+(?= \(0x)' | sort -u); do
        [[ -e $root$file ]] || cp --recursive --dereference --parents "$file" "$root"
    done
    export "$variable=$project-${variable,,}"
    tar --create --directory "$root" . | docker import --change "LABEL made-by=$project" "${changes[@]}" - "${!variable}" >/dev/null
    changes=()
}

# Puts a file into a stand-in that is yet to be made.
put() {
    install -D "$2" "$scratch/$1$3"
}

changes=()

# pip and cargo only hand over what this machine has fetched and built.
"$tools/python" -m pip install --quiet --root-user-action=ignore --no-deps --no-compile \
    --target "$scratch/PYTHON_IMAGE/prebuilt" "$(grep -o 'onnxruntime==.*' deploy/Dockerfile)"
put PYTHON_IMAGE .ci/stand-ins/pip /usr/bin/pip
stand_in PYTHON_IMAGE /usr/bin/cp

mkdir -p "$scratch/RUST_IMAGE/prebuilt/release/examples"
for program in stillyou examples/sample-app; do
    strip -o "$scratch/RUST_IMAGE/prebuilt/release/$program" "$target/debug/$program"
done
git ls-files client/src engine migrations models proto server >"$scratch/RUST_IMAGE/prebuilt/sources"
put RUST_IMAGE .ci/stand-ins/cargo /usr/bin/cargo
stand_in RUST_IMAGE /usr/bin/{cp,dpkg-query,grep,install,ldd,mkdir,sort} /etc/{os-release,ssl/certs/ca-certificates.crt} \
    /var/lib/dpkg/status /usr/share/doc/{libc6,libgcc-s1,libstdc++6,ca-certificates}/copyright \
    "$(ldconfig -p | awk '/libstdc\+\+\.so\.6 / { print $NF; exit }')" \
    "$(dirname "$(ldconfig -p | awk '/libc\.so\.6 / { print $NF; exit }')")"/lib{dl.so.2,pthread.so.0,rt.so.1}

postgres=$(find /usr/lib/postgresql -mindepth 1 -maxdepth 1 | sort -V | tail -n 1)
put POSTGRES_IMAGE .ci/stand-ins/postgres-entrypoint /usr/bin/entrypoint
mkdir -p "$scratch/POSTGRES_IMAGE"/{etc,var/run/postgresql}
printf '%s\n' root:x:0:0::/:/bin/sh postgres:x:999:999::/:/bin/sh >"$scratch/POSTGRES_IMAGE/etc/passwd"
printf '%s\n' root:x:0: postgres:x:999: >"$scratch/POSTGRES_IMAGE/etc/group"
changes=(--change 'ENTRYPOINT ["entrypoint"]' --change "ENV PATH=/usr/bin:$postgres/bin")
stand_in POSTGRES_IMAGE /usr/bin/{cat,chown,cmp,cp,locale,mv,openssl,setpriv,sync} \
    "$postgres"/bin/{initdb,pg_ctl,pg_isready,postgres,psql} "$postgres"/lib/{dict_snowball,plpgsql}.so \
    "/usr/share/postgresql/${postgres##*/}" /usr/share/zoneinfo/UTC

put ENVOY_IMAGE "$prefix"/lib/python3.12/site-packages/envoy/_bin/envoy /usr/bin/envoy
stand_in ENVOY_IMAGE

mkdir -p "$scratch/PROMETHEUS_IMAGE/usr/share"
cp --recursive "$prometheus/usr/share/prometheus" "$scratch/PROMETHEUS_IMAGE/usr/share"
put PROMETHEUS_IMAGE "$prometheus/usr/bin/prometheus" /usr/bin/prometheus
changes=(--change 'ENTRYPOINT ["prometheus"]')
stand_in PROMETHEUS_IMAGE
