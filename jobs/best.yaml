# The recommended models on events that they have not seen, one post at a time, beside the paper's.
seeds: 5
grids:
  - datasets: [twitter15, twitter16, pheme]
    models: [rumor-best, {name: rumor-best, label: rumor-fast, preset: fast}, roottext, meantext, roottext-psa-sum,
             roottext-psa-mean, meantext-psa-sum, meantext-psa-mean, bigcn]
    splits: [published, event-cv]
  - datasets: [ct22-1a-en, ct22-1b-en, ct22-1c-en]
    models: [claim-best, {name: claim-best, label: claim-fast, preset: fast}]
