# PSA and BERT on several GPUs. PSA's seeds run side by side, eight to a GPU. Each of BERT's takes four GPUs.
datasets: [twitter15, twitter16]
models: [meantext-psa-sum, {name: bert, workers: 4}]
splits: [published]
seeds: 5
device: gpu
