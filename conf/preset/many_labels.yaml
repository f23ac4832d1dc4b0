base: gamlp
# Where a run cross-validates, auto.scarce_labels still comes first
auto: {tries: 1, candidates: {few_labels: null}}
