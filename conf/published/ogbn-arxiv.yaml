- when: {split: public, train_nodes: 90941}
  scores:
    - {model: label_propagation, test: 68.32, source: the OGB leaderboard}
    - {model: sign, test: 71.95, source: the OGB leaderboard}
