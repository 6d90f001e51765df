# Wu and Hooi (2022), Table 3: train on one dataset and test on the other, with shared events replaced.
transfer: [[twitter15, twitter16], [twitter16, twitter15]]
models: [distilbert, bigcn, meantext, meantext-psa-sum]
transfer_removes: events  # the paper's rule, which leaves test stories that go by another event name in training
splits: [published]
history: [batch]
seeds: 20

reported:
  - source: Wu and Hooi 2022, Table 3
    scores:
      accuracy:
        distilbert: {twitter15>twitter16: 40.70, twitter16>twitter15: 41.66}
        bigcn: {twitter15>twitter16: 36.80, twitter16>twitter15: 44.39}
        meantext: {twitter15>twitter16: 46.55, twitter16>twitter15: 48.00}
        meantext-psa-sum: {twitter15>twitter16: 63.99, twitter16>twitter15: 60.82}
      macro_f1:
        distilbert: {twitter15>twitter16: 39.98, twitter16>twitter15: 37.07}
        bigcn: {twitter15>twitter16: 35.76, twitter16>twitter15: 42.41}
        meantext: {twitter15>twitter16: 44.11, twitter16>twitter15: 44.83}
        meantext-psa-sum: {twitter15>twitter16: 61.95, twitter16>twitter15: 57.97}
