apiVersion: v1
kind: Service
metadata:
  name: softsensor
spec:
  clusterIP: None
  # The pages and metrics matter most while the broker is away.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: softsensor
  ports:
    - { name: web, port: 9464, targetPort: web }
