# Wu and Hooi (2022), Table 4: forests that see only how much and how long a post spread.
datasets: [twitter15, twitter16, pheme]
models: [forest-count, forest-range, forest-both]
splits: [published]
history: [batch]
seeds: 20

reported:
  - source: Wu and Hooi 2022, Table 4
    scores:
      accuracy:
        forest-count: {twitter15: 43.03, twitter16: 43.32, pheme: 23.15}
        forest-range: {twitter15: 37.09, twitter16: 44.92, pheme: 27.31}
        forest-both: {twitter15: 44.21, twitter16: 55.61, pheme: 26.85}
