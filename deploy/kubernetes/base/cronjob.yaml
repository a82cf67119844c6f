apiVersion: batch/v1
kind: CronJob
metadata:
  name: softsensor-retrain
spec:
  suspend: true # until the image with torch has been pushed
  schedule: "0 2 * * *" # it only looks; each unit's retraining table says when a model is due
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # the daemon raises an alarm instead
      activeDeadlineSeconds: 43200
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          # The state's volume and its locks work on one node only.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      statefulset.kubernetes.io/pod-name: each group names its pod
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: retrain
              image: softsensor-train
              command: [softsensor, model, retrain, --if-due, /etc/softsensor/plant.toml]
              args: [] # and its units
              # A request no larger than the daemon's leaves it at least half of a busy node's share.
              resources:
                requests: { cpu: 100m, memory: 2Gi }
                limits: { cpu: "2", memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: config, mountPath: /etc/softsensor, readOnly: true }
                - { name: state, mountPath: /var/lib/softsensor }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: state
              persistentVolumeClaim: { claimName: and its volume }
            - name: config
              configMap: { name: softsensor }
            - name: tmp
              emptyDir: {}
