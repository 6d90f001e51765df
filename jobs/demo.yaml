# Synthetic data, no downloads: scores fall when test events are kept out of training.
datasets: [demo]
models: [majority, roottext, meantext, meantext-psa-sum]
splits: [mixed, event]
seeds: 3
