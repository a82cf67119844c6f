# The fleet: one configuration, and a StatefulSet for each group of its units.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: softsensor
resources:
  - service.yaml
  - groups/north
  - groups/south
configMapGenerator:
  - name: softsensor
    files: [plant.toml]
images:
  - name: softsensor
    newName: registry.plant.example/softsensor
    newTag: 0.2.0
  - name: softsensor-train
    newName: registry.plant.example/softsensor-train
    newTag: 0.2.0
