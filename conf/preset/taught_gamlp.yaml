base: gamlp
auto: {tries: 1}
trick: {rlu: {keep: last}}
