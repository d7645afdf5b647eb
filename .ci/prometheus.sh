# shellcheck shell=bash disable=SC2154  # setup.sh sets the variables
# Unpacks Debian's Prometheus into $prometheus, since conda-forge's has no promtool. Installing the
# package would start a server.
prometheus=$prefix/prometheus
if [[ ! -d $prometheus ]]; then
    download() { (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus); }
    download || { apt-get update -qq && download; }
    dpkg --extract "$scratch"/prometheus_*.deb "$prometheus.new"
    mv "$prometheus.new" "$prometheus"
fi
