# What `rumorray nightly` recomputes. With 20 seeds, a drop of 5 points stands out from the seeds' noise.
datasets: [twitter15, twitter16, pheme]
models: [meantext, meantext-psa-sum, bigcn]
splits: [published]
history: [prior]
seeds: 20
