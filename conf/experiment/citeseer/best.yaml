# @package _global_
# APPNP+RLU+SCR, taught by an ensemble: the winner of a search on validation
defaults:
  - /exact
  - override /dataset: citeseer
  - override /model: appnp
  - override /trick: [rlu, distill, scr]
model: &model
  hops: 10
  alpha: 0.263
  dropout: 0.3
  input_dropout: 0.7
  edge_dropout: 0.2
features: &features
  scaling: l2
train: &train
  epochs: 800
  pool: all
  select: loss
  patience: 100
  patience_on: either
  lr: 0.0137
  weight_decay: 0.00117
trick:
  scr: &scr {nodes: all, target: views, perturbation: drop_node, views: 2, rate: 0.2, temperature: 0.607, weight: 1.42}
  rlu: &rlu {stages: 2, threshold: 0.731, weight: 0.314}
  distill:
    teacher:
      base: ensemble
      model:
        members:
          - {base: appnp, model: *model, features: *features, train: *train, trick: {rlu: *rlu, scr: *scr}}
          - base: gbp
            model: {hops: 5, hop_weight: 0.0563, hidden: 64, dropout: 0.4, input_dropout: 0.0}
            features: {scaling: l1}
            train: {<<: *train, epochs: 1500, batch_size: null, lr: 0.0363, weight_decay: 0.000357}
            trick:
              scr: {<<: *scr, views: 3, rate: 0.7, temperature: 0.389, weight: 1.05}
          - base: gbp
            model: {hidden: 256, alpha: 0.309}
            train: {lr: 0.00652, weight_decay: 0.00845, patience: 50}
            trick:
              rlu: {threshold: 0.584, temperature: 0.382, weight: 0.157}
              scr: {weight: 1.03, temperature: 0.415, threshold: 0.711, final_threshold: 0.492}
              correct_smooth: {scale: 0, correct_alpha: 0.841, smooth_alpha: 0.262, smooth_operator: da}
