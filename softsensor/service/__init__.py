"""The daemon: MQTT, InfluxDB, the store and the web server."""
