- when: {split: public, train_nodes: 1207179}
  scores:
    - {model: gamlp, model.labels: published, test: 67.71, source: the OGB leaderboard}
    - {model: gamlp, trick: rlu, test: 68.25, source: the OGB leaderboard}
    - {model: gamlp, trick: scr, test: 68.14, source: the OGB leaderboard}
    - {model: gamlp, trick: mcr, test: 68.16, source: the OGB leaderboard}
    - {model: gamlp, trick: [rlu, scr], test: 68.42, source: the OGB leaderboard}
    - {model: sagn, model.labels: none, test: 67.24, source: the SAGN authors}
    - {model: sagn, trick: sle, test: 68.3, source: the OGB leaderboard}
