base: gamlp
auto: {tries: 1, candidates: {few_labels: null}}
