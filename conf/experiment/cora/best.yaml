# @package _global_
# APPNP+RLU+SCR, taught by an ensemble: the winner of a search on validation
defaults:
  - /exact
  - override /dataset: cora
  - override /model: appnp
  - override /trick: [rlu, distill, scr]
model: &model
  hops: 12
  alpha: 0.223
  dropout: 0.4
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
  lr: 0.0216
  weight_decay: 0.00105
trick:
  scr: &scr {nodes: all, target: views, perturbation: drop_node, views: 2, rate: 0.3, temperature: 0.531, weight: 0.663}
  rlu: &rlu {stages: 2, threshold: 0.735, weight: 0.488}
  distill:
    teacher:
      base: ensemble
      model:
        members:
          - {base: appnp, model: *model, features: *features, train: *train, trick: {rlu: *rlu, scr: *scr}}
          - base: gbp
            model: {hidden: 64, alpha: 0.139, exponent: 0.3, dropout: 0.2, input_dropout: 0.7}
            features: {scaling: l2}
            train: {lr: 0.00838, weight_decay: 0.00127, patience: 50}
            trick:
              rlu: {stages: 3, threshold: 0.692, temperature: 0.303, weight: 0.728}
              scr: {weight: 0.0522, temperature: 0.588}
              correct_smooth: {scale: 0, smooth_alpha: 0.434}
          - base: gbp
            model: {hops: 8, hop_weight: 0.0635, hidden: 64, dropout: 0.2, input_dropout: 0.0}
            features: {scaling: l1}
            train: {<<: *train, epochs: 1500, batch_size: null, lr: 0.0476, weight_decay: 0.000477}
            trick:
              scr: {<<: *scr, views: 4, rate: 0.8, temperature: 0.287, weight: 1.03}
