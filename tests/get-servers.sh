#!/bin/sh
# Installs the programs that the tests start, where they are missing.
set -eu
PATH="$PATH:/usr/sbin"
missing=""
for pair in mosquitto:mosquitto mosquitto_pub:mosquitto-clients influxd:influxdb; do
    command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "The tests need these programs; please install them:$missing" >&2
    exit 1
fi
echo "Installing Debian packages that the tests need:$missing"
echo "Debian may start them as services too. The tests start their own and do not use those."
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
