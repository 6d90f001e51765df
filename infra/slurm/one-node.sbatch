#!/usr/bin/env bash
# On a node with a network:  rumorray run paper --prefetch
# Then:                      sbatch infra/slurm/one-node.sbatch paper
#SBATCH --job-name=rumorray
#SBATCH --nodes=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail
export RUMORRAY_OFFLINE=1

# A private Ray starts and stops with the command, on the allocation's CPUs. gpus.sbatch asks for GPUs too.
rumorray run "$@"
