# @package _global_
# GPR-GNN: an MLP's logits, spread with a learnt weight for each hop
model:
  _target_: farhop.models.gprgnn.GPRGNN
  name: gprgnn
  hidden: 64
  hops: 10
  alpha: 0.1
  dropout: 0.5
  input_dropout: 0.5
  logit_dropout: 0.5
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
