apiVersion: 1
providers:
  - name: softsensor
    folder: softsensor
    type: file
    options:
      path: /etc/grafana/softsensor
