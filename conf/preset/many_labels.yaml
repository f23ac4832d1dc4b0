base: gamlp
auto: {tries: 1, scarce_labels: null, candidates: {few_labels: null}}
