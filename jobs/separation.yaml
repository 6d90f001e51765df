# Wu and Hooi (2022), Table 2 and Figure 5: scores with and without test events in training.
# `prior` adds the same models with no look at other test posts.
datasets: [twitter15, twitter16, pheme]
models: [td-rvnn, glan, bigcn, sman, bert, xlnet, roberta, distilbert, roottext, meantext,
         roottext-psa-sum, roottext-psa-mean, meantext-psa-sum, meantext-psa-mean]
splits: [published, mixed]
history: [batch, prior]
seeds: 20

# The paper's own six models are in psa.yaml.
reported:
  - source: Wu and Hooi 2022, Table 2
    scores:
      accuracy:
        td-rvnn: {twitter15: 38.62, twitter16: 36.15, pheme: 37.30}
        glan: {twitter15: 38.56, twitter16: 33.13, pheme: 38.10}
        bigcn: {twitter15: 42.83, twitter16: 44.28, pheme: 43.36}
        sman: {twitter15: 30.52, twitter16: 41.42, pheme: 40.74}
        bert: {twitter15: 40.95, twitter16: 37.89, pheme: 40.90}
        xlnet: {twitter15: 32.05, twitter16: 28.82, pheme: 39.14}
        roberta: {twitter15: 35.30, twitter16: 34.84, pheme: 42.25}
        distilbert: {twitter15: 38.09, twitter16: 38.02, pheme: 43.33}
      macro_f1:
        td-rvnn: {twitter15: 36.40, twitter16: 35.66, pheme: 34.17}
        glan: {twitter15: 35.52, twitter16: 27.93, pheme: 34.60}
        bigcn: {twitter15: 38.17, twitter16: 42.31, pheme: 37.93}
        sman: {twitter15: 28.80, twitter16: 40.62, pheme: 36.02}
        bert: {twitter15: 37.47, twitter16: 34.76, pheme: 36.33}
        xlnet: {twitter15: 26.00, twitter16: 20.59, pheme: 34.35}
        roberta: {twitter15: 28.41, twitter16: 27.90, pheme: 37.67}
        distilbert: {twitter15: 33.74, twitter16: 33.98, pheme: 38.37}
