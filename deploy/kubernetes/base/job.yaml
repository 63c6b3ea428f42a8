apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: magcat
spec:
  job:
    spec:
      restartPolicy: Never # to go on after a failure, delete the job and apply it again
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: magcat-tls}}
      containers:
        - name: runner
          image: magcat
          command: [magcat, run, $(RECIPE), --cluster, $(SCHEDULER)]
          envFrom: &settings_and_keys
            - configMapRef: {name: magcat}
            - secretRef: {name: magcat-s3, optional: true}
          resources: # training runs here
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
  cluster:
    spec:
      worker:
        replicas: 8
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: worker
              image: magcat
              command:
                - python
                - -m
                - magcat.runtime.worker
                - $(SCHEDULER)
                - --name=$(DASK_WORKER_NAME)
                - --host=$(POD_IP)
                - --nthreads=1
                - --memory-limit=$(MEMORY_BYTES)
              env:
                - &pod_ip {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: MEMORY_BYTES, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
              envFrom: *settings_and_keys
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {cpu: "1", memory: 2Gi}
              securityContext: *confined
              volumeMounts: *mounts
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: scheduler
              image: magcat
              command:
                - dask
                - scheduler
                - --host=$(POD_IP)
                - --port=8786
                - --protocol=tls
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
                - --preload=magcat.runtime.worker_settings # closes that port
              env: [*pod_ip]
              envFrom: # it reads no data, and so gets no keys to S3
                - configMapRef: {name: magcat}
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {cpu: "1", memory: 4Gi}
              securityContext: *confined
              volumeMounts: *mounts
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: magcat
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
