#!/usr/bin/env bash
# On a node with a network:  rumorray run paper --prefetch
# Then:                      sbatch infra/slurm/several-nodes.sbatch paper
# Or, with GPUs:             sbatch --nodes=2 --gpus-per-node=4 infra/slurm/several-nodes.sbatch gpus
# RUMORRAY_HOME, HF_HOME and the Python environment must be on a filesystem that the nodes share.
#SBATCH --job-name=rumorray
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail
export RUMORRAY_OFFLINE=1 RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN

# This script runs on the first node. The port differs between jobs, which may share it.
port=$((20000 + SLURM_JOB_ID % 10000))
export RAY_ADDRESS="$SLURMD_NODENAME:$port"
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

ray start --head --port="$port" --num-cpus="$SLURM_CPUS_PER_TASK" --include-dashboard=false --block &
timeout 120 bash -c 'until ray status >/dev/null 2>&1; do sleep 2; done'
others=$((SLURM_JOB_NUM_NODES - 1))
srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" --exclude="$SLURMD_NODENAME" \
  ray start --address="$RAY_ADDRESS" --num-cpus="$SLURM_CPUS_PER_TASK" --block &

# Work is divided for the nodes that have joined.
timeout 300 python -c "
import time, ray
ray.init()
while sum(node['Alive'] for node in ray.nodes()) < $SLURM_JOB_NUM_NODES:
    time.sleep(1)"
rumorray run "$@"
