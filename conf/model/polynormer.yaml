# @package _global_
# Polynormer: gated attention over the neighbours, then over all nodes
model:
  _target_: farhop.models.polynormer.Polynormer
  name: polynormer
  hidden: 64 # for each head
  heads: 1
  layers: 3
  global_layers: 1
  beta: null # or where the learnt shares start
  local_epochs: 0
  dropout: 0.5
  input_dropout: 0.2
  global_dropout: 0.5
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
