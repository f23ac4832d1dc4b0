# @package _global_
# APPNP: an MLP's logits, spread by personalised PageRank
model:
  _target_: farhop.models.restarts.APPNP
  name: appnp
  hidden: 64
  hops: 10
  alpha: 0.1
  dropout: 0.5
  input_dropout: 0.5
  edge_dropout: 0.5
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
