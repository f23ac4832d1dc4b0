# @package _global_
# APPNP+RLU+SCR, taught by an ensemble: the winner of results/stacks.py on validation
defaults:
  - override /dataset: cora
  - override /model: appnp
  - override /trick: [rlu, distill, scr]
model:
  hops: 12
  alpha: 0.223
  dropout: 0.4
  input_dropout: 0.7
  edge_dropout: 0.2
trick:
  distill:
    teacher: ensemble
    teacher_overrides:
      - >-
        model.members=["appnp trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
        trick.scr.views=2 train.epochs=800 train.pool=all train.select=loss train.patience=100
        train.patience_on=either trick=[rlu,scr] features.scaling=l2 model.hops=12 model.alpha=0.223 model.dropout=0.4
        model.input_dropout=0.7 model.edge_dropout=0.2 train.lr=0.0216 train.weight_decay=0.00105 trick.scr.rate=0.3
        trick.scr.temperature=0.531 trick.scr.weight=0.663 trick.rlu.stages=2 trick.rlu.threshold=0.735
        trick.rlu.weight=0.488 ~tuned",
        "gbp train.patience=50 trick=[rlu,scr,correct_smooth] features.scaling=l2 model.hidden=64 model.alpha=0.139
        model.exponent=0.3 model.dropout=0.2 model.input_dropout=0.7 train.lr=0.00838 train.weight_decay=0.00127
        trick.rlu.stages=3 trick.rlu.threshold=0.692 trick.rlu.temperature=0.303 trick.rlu.weight=0.728
        trick.scr.weight=0.0522 trick.scr.temperature=0.588 trick.correct_smooth.scale=0
        trick.correct_smooth.smooth_alpha=0.434 ~tuned",
        "gbp model.input_dropout=0.0 trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
        train.epochs=1500 train.batch_size=null train.pool=all train.select=loss train.patience=100
        train.patience_on=either trick=scr features.scaling=l1 model.hops=8 model.hop_weight=0.0635 model.hidden=64
        model.dropout=0.2 model.late_norm=False train.lr=0.0476 train.weight_decay=0.000477 trick.scr.views=4
        trick.scr.rate=0.8 trick.scr.temperature=0.287 trick.scr.weight=1.03 ~tuned"]
  scr:
    nodes: all
    target: views
    perturbation: drop_node
    views: 2
    rate: 0.3
    temperature: 0.531
    weight: 0.663
  rlu:
    stages: 2
    threshold: 0.735
    weight: 0.488
features:
  scaling: l2
train:
  epochs: 800
  pool: all
  select: loss
  patience: 100
  patience_on: either
  lr: 0.0216
  weight_decay: 0.00105
