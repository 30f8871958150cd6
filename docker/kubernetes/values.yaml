# Values for the chart in docker/helm/sediment, for the logs that fluent-bit.yaml sends.
# Replace the uppercase placeholders.
image:
  repository: REGISTRY/sediment

serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::ACCOUNT:role/sediment

persistence:
  # A class of the EBS CSI driver, from kubectl get storageclass. A new EKS cluster has no default.
  storageClass: STORAGE_CLASS

settings:
  output: s3://BUCKET/logs
  routes:
    - match: kube.**
      # A table for each namespace: kube-system gives k8s_kube_system.
      table: k8s_${tag[1]}
      # One column for all labels.
      types:
        kubernetes.labels: map<string,string>
