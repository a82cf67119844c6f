# Grafana fills in the three variables from its environment. For InfluxDB 1.8 the token is USER:PASSWORD.
apiVersion: 1
datasources:
  - name: softsensor
    uid: softsensor
    type: influxdb
    access: proxy
    url: $INFLUXDB_URL
    jsonData:
      dbName: $INFLUXDB_BUCKET
      httpMode: POST
      httpHeaderName1: Authorization
    secureJsonData:
      httpHeaderValue1: Token $INFLUXDB_TOKEN
