- when: {split: fixed, train_nodes: 1097}
  scores:
    - {model: hgt, test: 63.0, source: the HGB paper}
    - {model: sehgnn, test: 67.11, source: the SeHGNN paper}
