base: gcn
auto: {tries: 1}
features: {scaling: l2}
trick:
  scr: {nodes: all, target: views, perturbation: drop_node, views: 2, temperature: 0.4}
train: {weight_decay: 1.0e-3, epochs: 600, pool: all, select: loss, patience: 100, patience_on: either}
