# Team Asatya's model for task 1 of CheckThat! 2022, and its ablations.
# The augmented model needs translations first; its cells name the `rumorray translate` commands that make them.
datasets: [ct22-1a-en, ct22-1b-en, ct22-1c-en]
models:
  - majority
  - random
  - {name: bert-tabular, label: bert-tabular-text, features: none}
  # The lab released almost no test tweet's features. Until `hydrate` fetches them they are 0, as in the paper.
  - {name: bert-tabular, missing_features: zero}
  - {name: bert-tabular, label: bert-tabular-augmented, missing_features: zero, augment: {languages: [nl, bg]}}
decide: likeliest
seeds: 3

# On the English test sets, so they stand beside no dev_test score.
reported:
  - source: Team Asatya 2022, Tables 5 to 7 (the lab's leaderboards)
    history: prior
    scores:
      f1:
        bert-tabular-augmented: {ct22-1a-en: 50.0, ct22-1c-en: 36.1}
        winner: {ct22-1a-en: 69.8, ct22-1c-en: 39.7}
        random: {ct22-1c-en: 20.0}
      accuracy:
        bert-tabular-augmented: {ct22-1b-en: 74.9}
        winner: {ct22-1b-en: 76.1}
        random: {ct22-1b-en: 49.4}
