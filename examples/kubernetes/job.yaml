# Replays 32 agents against the Service `llm`, and scrapes each of its pods. docs/fleets.md explains it.
# Change the image, the pods' label and the ports to your own.
apiVersion: v1
kind: Service
metadata:
  name: llm-workers
spec:
  clusterIP: None # headless, so that its name gives the address of every pod
  selector:
    app: llm
  ports:
    - name: http
      port: 8000
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reprise-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: reprise
spec:
  backoffLimit: 0 # an invalid run exits with 3, and a retry would not mend it
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: reprise
          image: reprise:local
          args:
            - run
            - --url=http://llm:8000
            - --metrics-url=http://llm-workers:8000
            - --session-header=x-session-id
            - --traces=hf://semianalysisai/cc-traces-weka-062126-256k
            - --users=32
            - --duration=30m
          env:
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: llm-api, key: key, optional: true}
          resources:
            # There is no limit on the processor, since throttling would show as the server's latency.
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: reprise-results
