# An autoscaling cluster on AWS: `ray up cluster.yaml`. Replace each CHANGE-ME first (docs/cluster.md).
cluster_name: rumorray
auth_mode: token
max_workers: 22
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true  # no public addresses: run `ray up` from inside the VPC or over its VPN
  cache_stopped_nodes: false  # spot instances cannot be stopped

auth:
  ssh_user: ubuntu

# Built from infra/Dockerfile, which pins Ray, torch and every other library.
docker:
  image: CHANGE-ME/rumorray:0.1.0
  container_name: rumorray
  run_options: [--env=RUMORRAY_HOME=s3://CHANGE-ME/rumorray]
  # Ray adds `--runtime=nvidia` on a node with GPUs, which shows a container none of them without this.
  worker_run_options: [--env=NVIDIA_VISIBLE_DEVICES=all]

# On each node, before it pulls the image. This logs in to ECR; for a public image, make the list empty.
initialization_commands:
  - aws ecr get-login-password --region us-east-1 | docker login --username AWS --password-stdin CHANGE-ME

head_node_type: head
available_node_types:
  # Fits run on workers, so the head stays up when spot instances go.
  head:
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m6a.xlarge
      ImageId: ami-CHANGE-ME  # Ubuntu with Docker, the AWS CLI, NVIDIA's container toolkit and driver 580 or later
      # Naming a group keeps Ray from making one that opens SSH to the world.
      SecurityGroupIds: [sg-CHANGE-ME]
      SubnetIds: [subnet-CHANGE-ME]
      IamInstanceProfile: {Name: CHANGE-ME-head}  # also starts and ends the workers (docs/cluster.md)
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}]
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config: &worker
      <<: *node
      InstanceType: m6a.4xlarge
      IamInstanceProfile: {Name: CHANGE-ME-worker}  # pulls the image, and reads and writes the bucket
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *worker
      InstanceType: g5.2xlarge
  # For a model's `workers: 4`, as in jobs/gpus.yaml.
  gpu4:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 48, GPU: 4}
    node_config:
      <<: *worker
      InstanceType: g5.12xlarge

# Empty, since Ray's defaults would install its nightly build.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
