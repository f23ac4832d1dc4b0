- when: {split: fixed, train_nodes: 726}
  scores:
    - {model: hgt, test: 91.12, source: the HGB paper}
    - {model: sehgnn, test: 94.05, source: the SeHGNN paper}
