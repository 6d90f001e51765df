# For `ray job submit --runtime-env jobs/ray/runtime-env.yaml --working-dir .`
# Libraries come from the cluster's image. Secrets do not belong here: Ray keeps this in the job's definition.
excludes: [/benchmarks/, /docs/, /infra/, /tests/, .env]
env_vars:
  PYTHONUNBUFFERED: "1"
