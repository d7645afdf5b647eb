# shellcheck shell=bash disable=SC2154  # setup.sh sets the variables
# Unpacks Debian's Prometheus into $prometheus, since conda-forge's has no promtool. Installing the
# package would start a server.
prometheus=$prefix/prometheus
unpack_once "$prometheus" prometheus
