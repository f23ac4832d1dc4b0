# @package _global_
# SAGN+RLU+SCR+C&S for a large graph with text. Set dataset.nodes and dataset.edges
defaults:
  - /exact
  - override /dataset: table
  - override /model: sagn
  - override /trick: [rlu, scr, correct_smooth]
dataset:
  name: wordnet
metric: accuracy
model:
  hops: 3
  hidden: 128
  zero_attention: true
  batch_norm: true
  labels: cross_fitted
  label_hops: 4
  dropout: 0.4
  input_dropout: 0.1
  attention_dropout: 0.0
  direction: undirected
features:
  scaling: none
trick:
  rlu:
    stages: 2
train:
  stage_epochs: [20, 5] # the second stage's epochs also cover the nodes without a label
  batch_size: 512
  lr: 0.003
  weight_decay: 1.0e-5
  class_weight: none
