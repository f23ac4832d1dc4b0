# farhop run, format 1
trick: {}
seed: 0
runs: 1
rerun: false
fail_fast: false
predictions: false
output: outputs
cache: null
mirror: null
max_download_gb: 5
memory_gb: auto
device: cpu
deterministic: false
features:
  scaling: none
  dtype: float32
train:
  epochs: 20
  stage_epochs: []
  lr: 0.01
  weight_decay: 0.0005
  batch_size: null
  patience: null
  validate_every: 1
  pool: held_out
  precision: float32
  compile: false
wandb:
  mode: disabled
  project: farhop
  entity: null
  tags: []
task:
  _target_: farhop.runner.tasks.train.run
dataset:
  _target_: farhop.data.loaders.digits.load
  name: digits
  neighbours: 10
  train_per_class: 3
  valid_per_class: 30
  seed: 0
model:
  _target_: farhop.models.message_passing.GCN
  name: gcn
  hidden: 4
  layers: 2
  self_loops: true
  dropout: 0.5
  input_dropout: 0.5
