# One job on a cluster of its own, which goes when the job ends.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rumorray-psa
spec:
  entrypoint: python -m rumorray run psa  # or `run gpus`, for which the GPU groups start
  shutdownAfterJobFinishes: true
  activeDeadlineSeconds: 14400
  backoffLimit: 1  # a second try computes only what the first did not store
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - &container
              name: ray
              image: rumorray:0.1.0
              envFrom: [{secretRef: {name: rumorray}}]
              resources:
                limits: {cpu: "2", memory: 8Gi}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}  # v2 tells a job what it can never have
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        template:
          spec:
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "8", memory: 32Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
      - groupName: gpu4
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "32", memory: 128Gi, nvidia.com/gpu: "4"}
