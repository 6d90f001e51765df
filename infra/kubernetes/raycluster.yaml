# A standing cluster whose workers scale from zero, for KubeRay 1.7. It reads two Secrets (docs/cluster.md).
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rumorray
spec:
  rayVersion: 2.61.0
  authOptions:
    mode: token
    secretName: rumorray-ray-token
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}  # v2 tells a job what it can never have
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}  # fits run on workers, which may be spot nodes
    template:
      spec:
        containers:
          - &container
            name: ray
            image: rumorray:0.1.0
            envFrom: [{secretRef: {name: rumorray}}]
            resources:
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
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
