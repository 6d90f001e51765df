# The recommended models on events that they have not seen, one post at a time, beside the paper's.
seeds: 5
grids:
  - datasets: [twitter15, twitter16, pheme]
    models: [rumor-best, {name: rumor-best, label: rumor-fast, preset: fast}, roottext, meantext, roottext-psa-sum,
             roottext-psa-mean, meantext-psa-sum, meantext-psa-mean, bigcn]
    splits: [published, event-cv]
  - datasets: [ct22-1a-en, ct22-1b-en, ct22-1c-en]
    models:
      - claim-best
      - {name: claim-best, label: claim-related, related: [ct22-1a-en, ct22-1b-en, ct22-1c-en]}
      - {name: claim-best, label: claim-frozen, reads: [meaning, spelling, features]}
      - {name: claim-best, label: claim-fast, preset: fast}
  - datasets: [ct22-1a-nl, ct22-1b-nl, ct22-1c-nl, ct22-1a-bg, ct22-1b-bg, ct22-1c-bg, ct22-1a-ar, ct22-1b-ar, ct22-1c-ar,
               ct22-1a-es, ct22-1a-all]
    models: [claim-best, {name: claim-best, label: claim-fast, preset: fast}]
