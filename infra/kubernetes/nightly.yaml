# Submits the nightly job to the cluster of raycluster.yaml and waits for it, so that nights never overlap.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: rumorray-nightly
spec:
  schedule: "15 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 0  # a regression is an answer, not a reason to try again
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: submit
              image: rumorray:0.1.0
              # The limit is on the Ray job itself: ending this pod alone would leave it running into the next night.
              command: [ray, job, submit, --address, "http://rumorray-head-svc:8265", --,
                        timeout, 20h, python, -m, rumorray, nightly]
              env:
                - {name: RAY_AUTH_MODE, value: token}
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: rumorray-ray-token, key: auth_token}
              resources:
                limits: {cpu: 500m, memory: 1Gi}
