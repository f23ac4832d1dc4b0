# The members that portfolio.py chooses from: each scout, and the slower members of its kind.
# Each must be able to score new nodes, which rules out LINKX.
kinds:
  label_propagation: []
  batched_gamlp: [many_labels, sehgnn, batched_sagn]
  linear_gamlp: [taught_gamlp]
  unit_gprgnn: [light_gprgnn, default_gprgnn, near_appnp, gcnii, light_gcnii]
  trees: [small_trees]
  narrow_gcn: [deep_gcn, residual_gcn, jumping_gcn, quick_gcn, deep_gat, small_gat]
  normed_sage: [deep_sage, residual_sage, shallow_sage, quick_sage, wide_sage]
  default_gbp: [taught_gbp, consistent_gcn, unit_gat]
  quick_mlp: [one_hop_gcn, loopless_gcn]
# Any other name is a model's, or a file's in conf/preset.
further:
  batched_sagn:
    base: sagn
    auto: {tries: 1}
    model: {hops: 3, dropout: 0.3, input_dropout: 0.2, attention_dropout: 0.0, labels: cross_fitted, label_hops: 3,
            label_layers: 2, label_dropout: 0.1}
    train: {batch_size: 512, lr: 0.005, patience: 15}
  light_gcnii:
    base: gcnii
    model: {layers: 4, hidden: 128, alpha: 0.3, strength: 1.0, layer_weight_decay: 1.0e-4}
    train: {weight_decay: 5.0e-5, epochs: 300, patience: 50}
  quick_gcn:
    base: gcn
    auto: {tries: 1}
    model: {output_layer: true, residual: true, input_dropout: 0.3}
    train: {lr: 0.02, epochs: 150, patience: 30}
  quick_sage:
    base: sage
    auto: {tries: 1}
    model: {layers: 3, output_layer: true, norm: batch, dropout: 0.3, input_dropout: 0.0}
    train: {lr: 0.02, weight_decay: 5.0e-4, epochs: 150, patience: 30}
  small_gat:
    base: gat
    auto: {tries: 1}
    model: {layers: 3, hidden: 32, heads: 2, residual: true, norm: layer, output_layer: true, activation: relu, init: pyg,
            dropout: 0.3, input_dropout: 0.2, attention_dropout: 0.0}
    train: {lr: 0.01, weight_decay: 1.0e-4, epochs: 1000, patience: 60, validate_every: 3}
