# @package _global_
# The best of 2 trials (0 pruned, 0 failed): #0, with 50.00% on validation
defaults:
- override /dataset: synthetic
- override /split: random
- override /model: gcn
- override /trick:
  - distill
trick:
  distill:
    _target_: farhop.runner.tricks.distill.Distill
    teacher: previous
    teacher_overrides: []
    weight: 0.9
    temperature: 1.0
    keep: best
split:
  seed: null
  inductive: auto
  hide_valid: false
  label_fraction: 1.0
  kind: random
  train: 0.6
  valid: 0.2
  test: null
  stratified: false
metric: auto
seed: 0
runs: 1
pretrained: null
finetune:
  freeze: false
  other_features: false
features:
  scaling: none
  dtype: float32
train:
  epochs: 2
  stage_epochs: []
  lr: 0.272
  weight_decay: 0.0005
  batch_size: null
  fanouts: null
  select: score
  patience: null
  patience_on: selected
  validate_every: 1
  pool: held_out
  precision: float32
  compile: false
dataset:
  _target_: farhop.data.loaders.synthetic.load
  name: synthetic
  nodes: 40
  degree: 10
  features: 3
  classes: 2
  communities: null
  within: 0.8
  noise: 1
  train: 0.3
  valid: 0.3
  seed: 0
model:
  _target_: farhop.models.message_passing.GCN
  name: gcn
  hidden: 2
  layers: 2
  self_loops: true
  dropout: 0.5
  input_dropout: 0.5
  input_layer: false
  output_layer: false
  residual: false
  norm: none
  activation: relu
