apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
nameSuffix: -north
labels:
  - pairs: { app.kubernetes.io/instance: north }
    includeSelectors: true
patches:
  - target: { kind: StatefulSet }
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args
        value: [--unit=line1, --unit=line2]
