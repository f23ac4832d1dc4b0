# @package _global_
# SGFormer: one linear attention over all nodes, beside a GCN
model:
  _target_: farhop.models.sgformer.SGFormer
  name: sgformer
  hidden: 64
  layers: auto
  graph_weight: auto
  attention_weight: 0.5
  value_map: auto
  layer_norm: auto
  dropout: auto
  input_dropout: auto
  attention_dropout: auto
  attention_weight_decay: auto # null for train.weight_decay
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  lr: auto
  weight_decay: auto
  patience: auto
features:
  scaling: auto
auto:
  candidates:
    plain:
      model: {layers: 2, graph_weight: 0.8, value_map: false, layer_norm: false, dropout: 0.5, input_dropout: 0.0,
        attention_dropout: 0.2, attention_weight_decay: null}
      train: {lr: 0.01, weight_decay: 5.0e-4, patience: null}
      features: {scaling: none}
    many_labels:
      model: {layers: 3, graph_weight: 0.8, value_map: true, layer_norm: true, dropout: 0.2, input_dropout: 0.0,
        attention_dropout: 0.1, attention_weight_decay: null}
      train: {lr: 0.01, weight_decay: 0.0, patience: 50}
      features: {scaling: none}
    own_features:
      model: {layers: 1, graph_weight: 0.5, value_map: false, layer_norm: true, dropout: 0.2, input_dropout: 0.5,
        attention_dropout: 0.3, attention_weight_decay: 0.01}
      train: {lr: 0.025, weight_decay: 5.0e-4, patience: 50}
      features: {scaling: l1}
