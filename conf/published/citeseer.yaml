- when: {split: public, train_nodes: 120}
  scores:
    - {model: gcn, test: 70.3, source: Kipf and Welling 2017}
    - {model: gat, test: 72.5, source: Veličković et al. 2018}
    - {model: gcnii, test: 73.4, source: Chen et al. 2020 (GCNII)}
    - {model: grand, trick: scr, test: 75.4, source: Feng et al. 2020}
    - {model: sgc, test: 71.9, source: Wu et al. 2019}
    - {model: s2gc, test: 73.6, source: the S2GC authors' README}
    - {model: gbp, test: 72.9, source: Chen et al. 2020 (GBP)}
    - {model: gamlp, model.attention: recursive, test: 73.9, source: Zhang et al. 2021}
    - {model: gamlp, model.attention: jk, test: 74.6, source: Zhang et al. 2021}
- when: {split: random, split.train: 0.6, split.valid: 0.2, split.label_fraction: 1.0}
  scores:
    - {model: gcn, test: 77.3, source: Xu et al. 2018}
    - {model: gat, test: 76.2, source: Xu et al. 2018}
    - {model: jknet, model.jump: max, test: 77.7, source: Xu et al. 2018}
    - {model: jknet, model.jump: concat, test: 78.3, source: Xu et al. 2018}
    - {model: jknet, model.jump: lstm, test: 74.7, source: Xu et al. 2018}
