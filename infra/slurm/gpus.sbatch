#!/usr/bin/env bash
# On a node with a network:  rumorray run gpus --prefetch
# Then:                      sbatch infra/slurm/gpus.sbatch gpus
#SBATCH --job-name=rumorray
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=4:00:00
#SBATCH --requeue
set -euo pipefail
export RUMORRAY_OFFLINE=1

# Slurm sets CUDA_VISIBLE_DEVICES, and the private Ray takes those GPUs.
rumorray run "$@"
