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
