# @package _global_
# APPNP+RLU+SCR, taught by an ensemble: the winner of results/stacks.py on validation
defaults:
  - override /dataset: citeseer
  - override /model: appnp
  - override /trick: [rlu, distill, scr]
model:
  hops: 10
  alpha: 0.263
  dropout: 0.3
  input_dropout: 0.7
  edge_dropout: 0.2
trick:
  distill:
    teacher: ensemble
    teacher_overrides:
      - >-
        model.members=["appnp trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
        trick.scr.views=2 train.epochs=800 train.pool=all train.select=loss train.patience=100
        train.patience_on=either trick=[rlu,scr] features.scaling=l2 model.hops=10 model.alpha=0.263 model.dropout=0.3
        model.input_dropout=0.7 model.edge_dropout=0.2 train.lr=0.0137 train.weight_decay=0.00117 trick.scr.rate=0.2
        trick.scr.temperature=0.607 trick.scr.weight=1.42 trick.rlu.stages=2 trick.rlu.threshold=0.731
        trick.rlu.weight=0.314 ~tuned",
        "gbp model.input_dropout=0.0 trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
        train.epochs=1500 train.batch_size=null train.pool=all train.select=loss train.patience=100
        train.patience_on=either trick=scr features.scaling=l1 model.hops=5 model.hop_weight=0.0563 model.hidden=64
        model.dropout=0.4 model.late_norm=False train.lr=0.0363 train.weight_decay=0.000357 trick.scr.views=3
        trick.scr.rate=0.7 trick.scr.temperature=0.389 trick.scr.weight=1.05 ~tuned",
        "gbp model.hidden=256 model.alpha=0.309 trick=[rlu,scr,correct_smooth] trick.rlu.threshold=0.584
        trick.rlu.temperature=0.382 trick.rlu.weight=0.157 trick.scr.weight=1.03 trick.scr.temperature=0.415
        trick.scr.threshold=0.711 trick.scr.final_threshold=0.492 trick.correct_smooth.scale=0
        trick.correct_smooth.correct_alpha=0.841 trick.correct_smooth.smooth_alpha=0.262
        trick.correct_smooth.smooth_operator=da train.lr=0.00652 train.weight_decay=0.00845 train.patience=50 ~tuned"]
  scr:
    nodes: all
    target: views
    perturbation: drop_node
    views: 2
    rate: 0.2
    temperature: 0.607
    weight: 1.42
  rlu:
    stages: 2
    threshold: 0.731
    weight: 0.314
features:
  scaling: l2
train:
  epochs: 800
  pool: all
  select: loss
  patience: 100
  patience_on: either
  lr: 0.0137
  weight_decay: 0.00117
