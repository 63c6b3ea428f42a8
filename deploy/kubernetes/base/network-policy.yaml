# Only the job's own pods may reach its scheduler and workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: magcat
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: magcat
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: magcat
