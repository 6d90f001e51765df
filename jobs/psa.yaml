# The six models of Wu and Hooi (2022), in the paper's own setting.
datasets: [twitter15, twitter16, pheme]
models: [roottext, meantext, roottext-psa-sum, roottext-psa-mean, meantext-psa-sum, meantext-psa-mean]
splits: [published]
history: [batch]
seeds: 20

reported:
  - source: Wu and Hooi 2022, Table 2
    scores:
      accuracy:
        roottext: {twitter15: 33.80, twitter16: 30.54, pheme: 42.75}
        meantext: {twitter15: 48.68, twitter16: 45.19, pheme: 32.57}
        roottext-psa-sum: {twitter15: 47.85, twitter16: 57.88, pheme: 43.52}
        roottext-psa-mean: {twitter15: 45.67, twitter16: 47.28, pheme: 46.30}
        meantext-psa-sum: {twitter15: 61.83, twitter16: 64.89, pheme: 37.43}
        meantext-psa-mean: {twitter15: 54.73, twitter16: 60.16, pheme: 40.19}
      macro_f1:
        roottext: {twitter15: 30.56, twitter16: 28.87, pheme: 38.74}
        meantext: {twitter15: 47.18, twitter16: 44.23, pheme: 30.48}
        roottext-psa-sum: {twitter15: 45.26, twitter16: 55.30, pheme: 37.81}
        roottext-psa-mean: {twitter15: 38.55, twitter16: 42.74, pheme: 41.57}
        meantext-psa-sum: {twitter15: 58.75, twitter16: 64.31, pheme: 32.36}
        meantext-psa-mean: {twitter15: 50.85, twitter16: 58.16, pheme: 35.98}
