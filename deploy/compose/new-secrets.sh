#!/bin/sh
# Writes random passwords to .env, where Compose finds them.
set -eu
cd "$(dirname "$0")"
if [ -e .env ]; then
    echo "$PWD/.env exists, and is kept: InfluxDB and Grafana remember their first passwords."
    exit 0
fi
umask 077
for name in MQTT_PASSWORD INFLUXDB_PASSWORD INFLUXDB_TOKEN GRAFANA_PASSWORD; do
    echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >.env
echo "The passwords are in $PWD/.env."
