- when: {split: public, train_nodes: 140}
  scores:
    - {model: gcn, test: 81.5, source: the GCN paper}
    - {model: gat, test: 83.0, source: the GAT paper}
    - {model: gcnii, test: 85.5, source: the GCNII authors}
    - {model: grand, trick: scr, test: 85.4, source: the GRAND paper}
    - {model: sgc, test: 81.0, source: the SGC paper}
    - {model: s2gc, test: 83.0, source: the S2GC authors}
    - {model: gbp, test: 83.9, source: the GAMLP paper}
    - {model: gamlp, model.attention: recursive, test: 83.9, source: the GAMLP paper}
    - {model: gamlp, model.attention: jk, test: 84.3, source: the GAMLP paper}
- when: {split: random, split.train: 0.6, split.valid: 0.2, split.label_fraction: 1.0}
  scores:
    - {model: gcn, test: 88.2, source: the JK-Net paper}
    - {model: gat, test: 87.7, source: the JK-Net paper}
    - {model: jknet, model.jump: max, test: 89.6, source: the JK-Net paper}
    - {model: jknet, model.jump: concat, test: 89.1, source: the JK-Net paper}
    - {model: jknet, model.jump: lstm, test: 85.8, source: the JK-Net paper}
