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
output: auto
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
  weight_decay: 0.0005
  batch_size: 10000
  fanouts: null
  select: score
  patience: null
  patience_on: selected
  validate_every: 1
  class_weight: none
  threshold: auto
  temperature: auto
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
  _target_: farhop.models.ensemble.Portfolio
  name: auto
  minutes: 10
  members:
  - trees
  - few_labels model.hidden=2 model.hops=1
  - sgc
  for_few_labels:
  - default_gprgnn
  - taught_gbp
  - consistent_gcn
  - default_gbp
  - unit_gat
  - near_appnp
  - taught_gamlp
  follow_ups:
  - trick=rlu
  picks: 25
  folds: 10
  named:
    gcn: gcn auto.tries=1
    sage: sage auto.tries=1
    few_labels: gamlp auto.tries=1
    many_labels: gamlp auto.tries=1 auto.candidates.few_labels=null
    own_features: gamlp auto.candidates.few_labels=null auto.candidates.many_labels=null
    residual_sage: sage auto.tries=1 model.layers=4 model.residual=true model.norm=layer
      model.output_layer=true model.dropout=0.2 model.input_dropout=0.0 train.lr=0.003
      train.weight_decay=5e-5 train.epochs=500 train.patience=100
    residual_gcn: gcn auto.tries=1 model.layers=4 model.hidden=128 model.residual=true
      model.norm=batch model.output_layer=true model.dropout=0.2 model.input_dropout=0.0
      train.weight_decay=0.0 train.epochs=500 train.patience=100
    wide_gcn: gcn auto.tries=1 model.layers=3 model.hidden=256 model.output_layer=true
      model.dropout=0.7 model.input_dropout=0.0 train.lr=0.002 train.epochs=500 train.patience=100
    grand: gbp model.hops=8 model.hop_weight=0.05555556 model.hidden=32 model.input_dropout=0.5
      features.scaling=l1 trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
      trick.scr.views=4 train.weight_decay=5e-4 train.epochs=1000 train.batch_size=null
      train.pool=all train.select=loss train.patience=200 train.patience_on=either
    deep_gcnii: gcnii model.layers=32 model.dropout=0.6 features.scaling=l1 train.epochs=1000
      train.select=loss
    deep_gcn: gcn auto.tries=1 model.layers=12 model.residual=true model.norm=batch
      model.output_layer=true model.dropout=0.2 model.input_dropout=0.0 train.weight_decay=0.0
      train.epochs=2000 train.patience=300
    default_gprgnn: gprgnn
    taught_gbp: gbp model.hidden=128 model.alpha=0.2 trick=[rlu,scr] trick.rlu.threshold=0.6
      trick.rlu.temperature=0.4 train.weight_decay=5e-3 train.patience=50
    consistent_gcn: gcn auto.tries=1 features.scaling=l2 trick=scr trick.scr.nodes=all
      trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2 trick.scr.temperature=0.4
      train.weight_decay=1e-3 train.epochs=600 train.pool=all train.select=loss train.patience=100
      train.patience_on=either
    default_gbp: gbp
    unit_gat: gat auto.tries=1 model.hidden=16 model.input_dropout=0.7 features.scaling=l1
      train.lr=0.01
    near_appnp: appnp model.hops=3 model.alpha=0.2 model.edge_dropout=0.0 model.input_dropout=0.2
      model.dropout=0.2 features.scaling=l2 trick=scr trick.scr.nodes=all trick.scr.target=views
      trick.scr.perturbation=drop_node trick.scr.views=2 trick.scr.temperature=0.3
      trick.scr.weight=0.7 train.weight_decay=2e-3 train.epochs=600 train.pool=all
      train.select=loss train.patience=100 train.patience_on=either
    taught_gamlp: gamlp auto.tries=1 trick=rlu trick.rlu.keep=last
    shallow_sage: sage auto.tries=1 model.output_layer=true model.dropout=0.2 model.input_dropout=0.6
      train.lr=0.03 train.weight_decay=0.01 train.patience=50
    deep_gat: gat auto.tries=1 model.layers=8 model.hidden=64 model.heads=1 model.residual=true
      model.norm=batch model.output_layer=true model.activation=relu model.init=pyg
      model.dropout=0.2 model.input_dropout=0.0 model.attention_dropout=0.0 train.lr=0.01
      train.weight_decay=0.0 train.epochs=800 train.patience=100
    small_trees: trees model.hops=4 model.leaves=7 train.lr=0.03 train.weight_decay=15
    loopless_gcn: gcn auto.tries=1 model.self_loops=false model.norm=batch model.output_layer=true
      model.dropout=0.0 model.input_dropout=0.0 train.lr=0.005 train.weight_decay=0.0
      train.epochs=500 train.patience=100
    jumping_gcn: jknet auto.tries=1 model.layers=4 model.hidden=128 model.dropout=0.2
      model.input_dropout=0.0 train.lr=0.008 train.weight_decay=2e-5 train.epochs=400
      train.patience=80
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
