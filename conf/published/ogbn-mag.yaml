- when: {split: public, train_nodes: 629571}
  scores:
    - {model: sign, test: 40.46, source: the OGB leaderboard}
    - {model: gamlp, model.labels: published, test: 53.96, source: the OGB leaderboard}
    - {model: gamlp, trick: rlu, test: 55.9, source: the OGB leaderboard}
    - {model: gamlp, trick: scr, test: 54.32, source: the OGB leaderboard}
    - {model: gamlp, trick: mcr, test: 54.51, source: the OGB leaderboard}
    - {model: gamlp, trick: [rlu, scr], test: 56.31, source: the OGB leaderboard}
    - {model: sagn, trick: sle, test: 54.4, source: the OGB leaderboard}
