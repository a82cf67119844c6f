apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: softsensor
spec:
  # Never more: a second pod would serve the same units. Add a group instead.
  replicas: 1
  serviceName: softsensor
  selector:
    matchLabels:
      app.kubernetes.io/name: softsensor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: softsensor
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be SOFTSENSOR_ variables
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: daemon
          image: softsensor
          command: [softsensor, run, /etc/softsensor/plant.toml]
          args: [] # each group names its units
          env:
            - name: SOFTSENSOR_MQTT__INSTANCE
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['app.kubernetes.io/instance']" }
          ports:
            - { name: web, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: web }
            periodSeconds: 5
            failureThreshold: 60
          # The loop that runs the engines answers this, so a stuck one is restarted after two minutes.
          livenessProbe:
            httpGet: { path: /healthz, port: web }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: web }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/softsensor, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/softsensor, readOnly: true }
            - { name: state, mountPath: /var/lib/softsensor }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: softsensor }
        - name: secrets
          secret: { secretName: softsensor, defaultMode: 0440 }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
