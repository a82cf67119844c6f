# A whole site on one machine, fed by a synthetic boiler. docs/deployment.md says how to start it.
name: softsensor

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # rotates, which the default does not

x-softsensor: &softsensor
  <<: *service
  build: { context: ../.., dockerfile: deploy/container/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    command:
      - sh
      - -ec
      - |
        umask 077
        mosquitto_passwd -b -c /tmp/passwords softsensor "$$MQTT_PASSWORD"
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?run new-secrets.sh first}
    tmpfs: [/tmp]
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ../mosquitto:/mosquitto/config/conf.d:ro
      - mosquitto:/mosquitto/data

  influxdb:
    <<: *service
    image: influxdb:2.7.12
    environment:
      DOCKER_INFLUXDB_INIT_MODE: setup
      DOCKER_INFLUXDB_INIT_USERNAME: admin
      DOCKER_INFLUXDB_INIT_PASSWORD: ${INFLUXDB_PASSWORD:?run new-secrets.sh first}
      DOCKER_INFLUXDB_INIT_ADMIN_TOKEN: &token ${INFLUXDB_TOKEN:?run new-secrets.sh first}
      DOCKER_INFLUXDB_INIT_ORG: plant
      DOCKER_INFLUXDB_INIT_BUCKET: emissions
      INFLUXD_REPORTING_DISABLED: "true"
    ports: ["127.0.0.1:8086:8086"]
    volumes:
      - influxdb:/var/lib/influxdb2
      - influxdb-config:/etc/influxdb2

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run new-secrets.sh first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/softsensor/operator.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      INFLUXDB_URL: http://influxdb:8086
      INFLUXDB_BUCKET: emissions
      INFLUXDB_TOKEN: *token
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/etc/grafana/softsensor:ro
      - grafana:/var/lib/grafana
    depends_on: [influxdb]

  daemon:
    <<: *softsensor
    environment:
      SOFTSENSOR_MQTT__PASSWORD: ${MQTT_PASSWORD:?run new-secrets.sh first}
      SOFTSENSOR_INFLUXDB__TOKEN: *token
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./plant.toml:/etc/softsensor/plant.toml:ro
      - ../../simulator/demo/bundles:/etc/softsensor/bundles:ro
      - state:/var/lib/softsensor
    # Ready, not merely alive: the broker keeps nothing for the daemon before its first subscription.
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.build_opener(web.ProxyHandler({})).open("http://127.0.0.1:9464/readyz")
      interval: 5s
      start_period: 2m
    depends_on: [mosquitto, influxdb]

  # Half a day at once, from after the bundle's training, and then at the clock's pace.
  replay:
    <<: *softsensor
    init: true
    entrypoint: [sh, -ec]
    command:
      - |
        softsensor-sim generate boiler --days 30 --out /tmp/boiler
        exec softsensor-sim replay /etc/softsensor/plant.toml /tmp/boiler/history.csv --topic-prefix "" \
          --from 2025-01-13T18:00 --start-ago 12h --speed max --fault "bad tags=NOx at=2h for=20m every=3h"
    environment:
      SOFTSENSOR_MQTT__PASSWORD: ${MQTT_PASSWORD:?run new-secrets.sh first}
    volumes:
      - ./plant.toml:/etc/softsensor/plant.toml:ro
    healthcheck: { disable: true }
    depends_on:
      daemon: { condition: service_healthy }

volumes:
  mosquitto:
  influxdb:
  influxdb-config:
  grafana:
  state:
