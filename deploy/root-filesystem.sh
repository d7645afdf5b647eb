#!/bin/bash
# Gathers from a Debian system all that the image needs besides the binary itself. The Dockerfile runs it.
set -euo pipefail
binary=$1 wheel=$2 root=$3

runtime=$root/usr/local/lib/libonnxruntime.so
install -D -m 644 "$wheel"/capi/libonnxruntime.so.* "$runtime"
install -D -m 644 -t "$root/usr/share/doc/onnxruntime" "$wheel"/{LICENSE,ThirdPartyNotices.txt}
install -D -m 644 -t "$root/usr/share/doc/stillyou" LICENSE

mapfile -t libraries < <(ldd "$binary" "$runtime" | grep -oP '/\S+(?= \(0x)' | sort -u)
cp --dereference --parents "${libraries[@]}" /etc/ssl/certs/ca-certificates.crt /etc/os-release "$root"
echo 'stillyou:x:65532:65532::/nonexistent:/nonexistent' >"$root/etc/passwd"

# Vulnerability scanners read the packages' versions from here.
mkdir -p "$root/var/lib/dpkg/status.d"
for package in libc6 libgcc-s1 libstdc++6 ca-certificates; do
    dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
    cp --dereference --parents "/usr/share/doc/$package/copyright" "$root"
done
