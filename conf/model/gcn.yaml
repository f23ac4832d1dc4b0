# @package _global_
# GCN on the whole graph
model:
  _target_: farhop.models.message_passing.GCN
  name: gcn
  hidden: 64
  layers: 2
  self_loops: true
  dropout: 0.5
  input_dropout: 0.5
train:
  batch_size: null
