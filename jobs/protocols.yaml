# The protocols that papers report on PHEME and Weibo: each event left out in turn, and five folds by post.
# Weibo's events are inferred and number hundreds, so five folds of whole events stand in for leaving each out.
models: [majority, forest-both, roottext, meantext, meantext-psa-sum, bigcn, rumor-best]
seeds: 5
grids:
  - {datasets: [pheme-rumor, pheme-veracity], splits: [event-loo, mixed-cv]}
  - {datasets: [weibo], splits: [event-cv, mixed-cv]}
