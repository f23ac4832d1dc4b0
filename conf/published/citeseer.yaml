- when: {split: public, train_nodes: 120}
  scores:
    - {model: gcn, test: 70.3, source: the GCN paper}
    - {model: gat, test: 72.5, source: the GAT paper}
    - {model: gcnii, test: 73.4, source: the GCNII authors}
    - {model: grand, trick: scr, test: 75.4, source: the GRAND paper}
    - {model: sgc, test: 71.9, source: the SGC paper}
    - {model: s2gc, test: 73.6, source: the S2GC authors}
    - {model: gbp, test: 72.9, source: the GAMLP paper}
    - {model: gamlp, model.attention: recursive, test: 73.9, source: the GAMLP paper}
    - {model: gamlp, model.attention: jk, test: 74.6, source: the GAMLP paper}
- when: {split: random, split.train: 0.6, split.valid: 0.2, split.label_fraction: 1.0}
  scores:
    - {model: gcn, test: 77.3, source: the JK-Net paper}
    - {model: gat, test: 76.2, source: the JK-Net paper}
    - {model: jknet, model.jump: max, test: 77.7, source: the JK-Net paper}
    - {model: jknet, model.jump: concat, test: 78.3, source: the JK-Net paper}
    - {model: jknet, model.jump: lstm, test: 74.7, source: the JK-Net paper}
