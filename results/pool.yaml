# The members that portfolio.py chooses from, by the names that members.csv has for them.
# These are models, and files in conf/preset.
listed: [trees, small_trees, label_propagation, mlp, default_gbp, default_gprgnn, linkx, many_labels, residual_sage,
         residual_gcn, deep_gcn, deep_gat, shallow_sage, jumping_gcn, loopless_gcn, unit_gat, taught_gamlp, taught_gbp,
         near_appnp, consistent_gcn]
further:
  gcn: {base: gcn, auto: {tries: 1}}
  sage: {base: sage, auto: {tries: 1}}
  few_labels: {base: gamlp, auto: {tries: 1}}
  own_features: {base: gamlp, auto: {candidates: {few_labels: null, many_labels: null}}}
  wide_gcn:
    base: gcn
    auto: {tries: 1}
    model: {layers: 3, hidden: 256, output_layer: true, dropout: 0.7, input_dropout: 0.0}
    train: {lr: 0.002, epochs: 500, patience: 100}
  wide_sage:
    base: sage
    auto: {tries: 1}
    model: {hidden: 256, residual: true, norm: layer, output_layer: true, input_dropout: 0.0}
    features: {scaling: l1}
    train: {lr: 0.002, weight_decay: 5.0e-4, epochs: 500, patience: 100}
  labelled_sagn:
    base: sagn
    auto: {tries: 1}
    model: {hops: 4, dropout: 0.2, input_dropout: 0.0, attention_dropout: 0.2, labels: cross_fitted}
  far_gamlp:
    base: gamlp
    auto: {tries: 1}
    model: {hops: 12, residual: true, dropout: 0.1, input_dropout: 0.0, attention_dropout: 0.0, labels: cross_fitted}
    train: {lr: 0.005, weight_decay: 5.0e-5}
  consistent_appnp:
    base: appnp
    model: {hops: 8, edge_dropout: 0.0}
    features: {scaling: l2}
    trick:
      scr: {nodes: all, target: views, perturbation: drop_node, views: 2, temperature: 0.4}
    train: {weight_decay: 1.0e-3, epochs: 600, pool: all, select: loss, patience: 100, patience_on: either}
