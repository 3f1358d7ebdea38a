# kubectl apply -k deploy/kubernetes. See docs/deployment.md for the two secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, statefulset.yaml]
configMapGenerator:
  - name: agenticmail
    files: [config.toml]
images:
  # Set newName to where you pushed the image.
  - name: agenticmail
    newName: agenticmail
    newTag: latest
