# One recipe as a DaskJob, under the Dask operator. The recipe lies with its data, here on S3.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - job.yaml
  - network-policy.yaml
configMapGenerator:
  - name: magcat
    literals:
      - RECIPE=s3://my-bucket/my-project/recipe.toml
      # The operator names this service, but gives the pods its address without TLS.
      - SCHEDULER=tls://magcat-scheduler:8786
      # Whoever reaches a scheduler or worker runs code in it, so each asks for the job's key.
      - DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
      - DASK_DISTRIBUTED__COMM__TLS__CA_FILE=/tls/tls.crt
      - DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=/tls/tls.crt
      - DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY=/tls/tls.key
      - DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT=/tls/tls.crt
      - DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY=/tls/tls.key
      - DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT=/tls/tls.crt
      - DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY=/tls/tls.key
      # The runner starts before the scheduler's image may have been pulled.
      - DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=600s
      # magcat itself finds the task that kills its worker.
      - DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=0
generatorOptions:
  disableNameSuffixHash: true # kustomize does not follow names into a DaskJob
