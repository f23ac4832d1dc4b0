# farhop run, format 1
trick: {}
split:
  seed: null
  inductive: auto
  hide_valid: false
  label_fraction: 1.0
  kind: auto
metric: auto
seed: 0
runs: 1
rerun: false
save_every: auto
fail_fast: false
predictions: false
dry_run: false
reference: null
reproduce:
  margin: 1.0
benchmark:
  trials: null
  seconds: null
  search_runs: 1
  tune: once
  head_start: false
checkpoint: null
allow_changed_code: false
predict:
  labels: auto
  probabilities: false
  embeddings: false
explain:
  node: null
  id: null
  steps: null
pretrained: null
finetune:
  freeze: false
  other_features: false
report:
  baseline: null
output: ensemble
cache: /tmp/farhop/cache
mirror: null
max_download_gb: 5
memory_gb: auto
device: cpu
threads: 1
deterministic: false
features:
  scaling: none
  dtype: float32
auto:
  tries: null
  candidates: {}
train:
  epochs: 3
  stage_epochs: []
  lr: 0.01
  weight_decay: 0.002
  batch_size: 10000
  fanouts: null
  select: score
  patience: null
  patience_on: selected
  validate_every: 1
  class_weight: none
  threshold: none
  temperature: fit
  pool: held_out
  precision: float32
  compile: false
pretrain:
  epochs: 20
  steps_per_epoch: auto
  batch_size: 256
  lr: 0.005
  weight_decay: 0.01
  max_dropout: 0.2
  max_gradient_norm: 0.5
  feature_length: 1.0
  valid_share: 0.1
  target_types: auto
  sampler: auto
  sampler_depth: 6
  sampler_width: 128
wandb:
  mode: disabled
  project: farhop
  entity: null
  tags: []
task:
  _target_: farhop.runner.tasks.train.run
dataset:
  _target_: farhop.data.loaders.table.Tables
  name: table
  nodes: nodes.csv
  edges: edges.csv
  graph: null
  features: null
  label: null
  id: null
  source: null
  target: null
  feature_id: null
  split_column: null
  time: null
  weight: null
  edge_values: []
  edge_type: null
  edge_time: null
  ignore: []
  numbers: []
  categories: []
  texts: []
  vectors: []
  text_model: null
  max_columns: auto
  feature_rows: auto
  target_kind: auto
  unlabelled: []
  label_separator: auto
  label_spelling: refuse
  directed: false
  unknown_nodes: refuse
  check_graph: true
  edge_format: auto
  ends: auto
  shift: 0
  adjacency: null
  header: auto
  edge_header: auto
  node_sheet: null
  edge_sheet: null
  feature_sheet: null
  separator: null
  decimal: auto
  encoding: utf-8
  node_encoding: null
  edge_encoding: null
  feature_encoding: null
model:
  _target_: farhop.models.fixed_hops.GBP
  name: gbp
  hops: 20
  operator: gcn
  alpha: 0.1
  exponent: 0.5
  hidden: 2
  batch_norm: false
  dropout: 0.5
  hop_weight: null
  input_dropout: null
  input_norm: false
  late_norm: true
  direction: auto
  edge_weights: auto
objective:
  _target_: farhop.runner.pretraining.generative.Generative
  name: gpt_gnn
  attribute_weight: 0.5
  mask_rate: 0.5
  hide_edges: true
  separation: true
  order: released
  attributes: vector
  distance: cosine
  negatives: 255
  queue: 256
  temperature: 0.1
  dropout: 0.2
  word_vectors: null
  word_width: 128
  min_word_count: 5
  max_words: 32
