- when: {split: public, train_nodes: 140}
  scores:
    - {model: gcn, test: 81.5, source: Kipf and Welling 2017}
    - {model: gat, test: 83.0, source: Veličković et al. 2018}
    - {model: gcnii, test: 85.5, source: Chen et al. 2020 (GCNII)}
    - {model: grand, trick: scr, test: 85.4, source: Feng et al. 2020}
    - {model: sgc, test: 81.0, source: Wu et al. 2019}
    - {model: s2gc, test: 83.0, source: the S2GC authors' README}
    - {model: gbp, test: 83.9, source: Chen et al. 2020 (GBP)}
    - {model: gamlp, model.attention: recursive, test: 83.9, source: Zhang et al. 2021}
    - {model: gamlp, model.attention: jk, test: 84.3, source: Zhang et al. 2021}
- when: {split: random, split.train: 0.6, split.valid: 0.2, split.label_fraction: 1.0}
  scores:
    - {model: gcn, test: 88.2, source: Xu et al. 2018}
    - {model: gat, test: 87.7, source: Xu et al. 2018}
    - {model: jknet, model.jump: max, test: 89.6, source: Xu et al. 2018}
    - {model: jknet, model.jump: concat, test: 89.1, source: Xu et al. 2018}
    - {model: jknet, model.jump: lstm, test: 85.8, source: Xu et al. 2018}
