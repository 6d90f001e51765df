# The newer baselines beside BiGCN, with and without test events in training.
datasets: [twitter15, twitter16, pheme]
models:
  - bigcn
  - ebgcn
  - ragcl
  - llm
  - {name: llm, label: llm-1-shot, shots: 1}
splits: [published, mixed]
seeds: 5
