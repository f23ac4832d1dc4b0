# @package _global_
# GBP+RLU, taught by an ensemble: the winner of results/stacks.py on validation
defaults:
  - override /dataset: pubmed
  - override /model: gbp
  - override /trick: [rlu, distill]
model:
  hidden: 64
  alpha: 0.144
  exponent: 0.5
  dropout: 0.7
  input_dropout: 0.3
trick:
  distill:
    teacher: ensemble
    teacher_overrides:
      - >-
        model.members=["gbp train.patience=50 trick=rlu features.scaling=l2 model.hidden=64 model.alpha=0.144
        model.exponent=0.5 model.dropout=0.7 model.input_dropout=0.3 train.lr=0.05 train.weight_decay=0.000305
        trick.rlu.stages=3 trick.rlu.threshold=0.569 trick.rlu.temperature=0.953 trick.rlu.weight=0.405 ~tuned",
        "gamlp auto.tries=1 model.labels=none model.residual=false model.encoders=shared train.validate_every=2
        trick=rlu features.scaling=l2 model.hops=10 model.hidden=64 model.score_activation=leaky_relu
        model.dropout=0.6 model.input_dropout=0.6 model.attention_dropout=0.5 train.lr=0.00992
        train.weight_decay=0.00238 trick.rlu.stages=2 trick.rlu.threshold=0.63 trick.rlu.temperature=0.733
        trick.rlu.weight=0.255 ~tuned",
        "appnp trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
        train.epochs=800 train.pool=all train.select=loss train.patience=100 train.patience_on=either trick=scr
        features.scaling=l1 model.hops=9 model.alpha=0.0954 model.dropout=0.6 model.input_dropout=0.7
        model.edge_dropout=0.2 train.lr=0.0168 train.weight_decay=0.000502 trick.scr.rate=0.3
        trick.scr.temperature=0.592 trick.scr.weight=1.45 ~tuned"]
  rlu:
    stages: 3
    threshold: 0.569
    temperature: 0.953
    weight: 0.405
features:
  scaling: l2
train:
  patience: 50
  lr: 0.05
  weight_decay: 0.000305
