# @package _global_
# Permutohedral-GCN: attention by learnt distance, over the neighbours and over all nodes
model:
  _target_: farhop.models.phgcn.PHGCN
  name: phgcn
  hidden: 16 # for each head
  heads: 4
  output_heads: 1
  layers: 2
  dimensions: 4
  structural_decay: auto
  global_attention: lattice # or exact, self, none
  global_decay: auto
  blur: mixture # or gaussian, wide_taps
  dropout: auto
  input_dropout: auto
  attention_dropout: auto
  input_layer: false
  output_layer: auto
  residual: auto
  norm: auto # or none, layer, batch
  activation: elu # or relu, none
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  weight_decay: auto
  patience: auto
features:
  scaling: auto
auto:
  candidates:
    plain:
      model: {structural_decay: 1.0, global_decay: 10.0, dropout: 0.5, input_dropout: 0.5, attention_dropout: 0.0,
        output_layer: false, residual: false, norm: none}
      train: {weight_decay: 5.0e-4, patience: null}
      features: {scaling: none}
    few_labels:
      model: {structural_decay: 0.1, global_decay: 0.2, dropout: 0.6, input_dropout: 0.7, attention_dropout: 0.5,
        output_layer: false, residual: false, norm: none}
      train: {weight_decay: 5.0e-4, patience: null}
      features: {scaling: l2}
    many_labels:
      model: {structural_decay: 0.5, global_decay: 3.0, dropout: 0.2, input_dropout: 0.0, attention_dropout: 0.0,
        output_layer: true, residual: true, norm: layer}
      train: {weight_decay: 0.0, patience: 50}
      features: {scaling: none}
