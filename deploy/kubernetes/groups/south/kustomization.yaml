apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
nameSuffix: -south
labels:
  - pairs: { app.kubernetes.io/instance: south }
    includeSelectors: true
patches:
  - target: { kind: StatefulSet }
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args
        value: [--unit=line3]
  - target: { kind: CronJob }
    patch: |
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/containers/0/args
        value: [--unit=line3]
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/volumes/0/persistentVolumeClaim/claimName
        value: state-softsensor-south-0
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/0/labelSelector/matchLabels/statefulset.kubernetes.io~1pod-name
        value: softsensor-south-0
