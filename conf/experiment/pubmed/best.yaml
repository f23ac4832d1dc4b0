# @package _global_
# GBP+RLU, taught by an ensemble: the winner of a search on validation
defaults:
  - /exact
  - override /dataset: pubmed
  - override /model: gbp
  - override /trick: [rlu, distill]
model: &model
  hidden: 64
  alpha: 0.144
  exponent: 0.5
  dropout: 0.7
  input_dropout: 0.3
features: &features
  scaling: l2
train: &train
  patience: 50
  lr: 0.05
  weight_decay: 0.000305
trick:
  rlu: &rlu {stages: 3, threshold: 0.569, temperature: 0.953, weight: 0.405}
  distill:
    teacher:
      base: ensemble
      model:
        members:
          - {base: gbp, model: *model, features: *features, train: *train, trick: {rlu: *rlu}}
          - base: gamlp
            model: {hops: 10, hidden: 64, encoders: shared, score_activation: leaky_relu, residual: false, labels: none,
                    dropout: 0.6, input_dropout: 0.6, attention_dropout: 0.5}
            features: {scaling: l2}
            train: {lr: 0.00992, weight_decay: 0.00238, validate_every: 2}
            trick:
              rlu: {stages: 2, threshold: 0.63, temperature: 0.733, weight: 0.255}
          - base: appnp
            model: {hops: 9, alpha: 0.0954, dropout: 0.6, input_dropout: 0.7, edge_dropout: 0.2}
            features: {scaling: l1}
            train: {epochs: 800, pool: all, select: loss, patience: 100, patience_on: either, lr: 0.0168,
                    weight_decay: 0.000502}
            trick:
              scr: {nodes: all, target: views, perturbation: drop_node, views: 2, rate: 0.3, temperature: 0.592, weight: 1.45}
