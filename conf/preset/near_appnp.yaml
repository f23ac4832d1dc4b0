base: appnp
model: {hops: 3, alpha: 0.2, edge_dropout: 0.0, input_dropout: 0.2, dropout: 0.2}
features: {scaling: l2}
trick:
  scr: {nodes: all, target: views, perturbation: drop_node, views: 2, temperature: 0.3, weight: 0.7}
train: {weight_decay: 2.0e-3, epochs: 600, pool: all, select: loss, patience: 100, patience_on: either}
