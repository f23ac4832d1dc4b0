- when: {split: fixed, train_nodes: 974}
  scores:
    - {model: hgt, test: 93.01, source: the HGB paper}
    - {model: sehgnn, test: 95.06, source: the SeHGNN paper}
