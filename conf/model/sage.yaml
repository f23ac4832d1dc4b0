# @package _global_
# GraphSAGE on the whole graph
model:
  _target_: farhop.models.message_passing.GraphSAGE
  name: sage
  hidden: 64
  layers: 2
  aggregator: mean # or gcn
  dropout: 0.5
  input_dropout: 0.5
train:
  weight_decay: 2.0e-3
  batch_size: null
