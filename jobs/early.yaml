# Wu and Hooi (2022), Figure 8: each model is trained once, and scored on threads as they stood at each deadline.
datasets: [twitter15, twitter16, pheme]
models: [td-rvnn, glan, bigcn, sman, roottext, meantext, roottext-psa-mean, meantext-psa-sum]
splits: [published]
history: [batch]
deadlines: [10%, 20%, 40%, 60%, 80%, 10min, 60min, 240min, all]
seeds: 20

reported:
  - source: Wu and Hooi 2022, section 6.3
    deadline: 10%
    scores:
      accuracy:
        meantext-psa-sum: {twitter15: 57.53, twitter16: 60.65}
        roottext-psa-mean: {pheme: 46.30}
