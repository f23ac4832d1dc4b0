# farhop run, format 1
trick:
  rlu:
    _target_: farhop.runner.tricks.pseudo_labels.RLU
    stages: 2
    threshold: 0.3
    temperature: 0.5
    weight: 0.3
    keep: best
    label_input: true
  mcr:
    _target_: farhop.runner.tricks.consistency.Consistency
    weight: 1.0
    temperature: 0.5
    views: 1
    target: teacher
    distance: squared
    decay: 0.99
    perturbation: dropout
    rate: 0.5
    nodes: confident
    threshold: 0.3
    final_threshold: 0.3
    warmup: 0
    refresh: 10
    main_pass: true
    follow_rlu: true
    batch_size: null
    evaluation_decay: 0.5
    ramp_decay: true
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
checkpoint: null
predict:
  labels: auto
  probabilities: false
  embeddings: false
explain:
  node: null
  steps: null
pretrained: null
finetune:
  freeze: false
  other_features: false
report:
  baseline: null
output: interrupted/second_stage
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
  tries: 1
  candidates:
    few_labels:
      model:
        hops: 8
        residual: false
        input_dropout: 0.5
        attention_dropout: 0.5
        labels: none
      train:
        weight_decay: 0.002
    many_labels:
      model:
        hops: 3
        residual: false
        input_dropout: 0.2
        attention_dropout: 0.2
        labels: cross_fitted
      train:
        weight_decay: 0.0001
    own_features:
      model:
        hops: 1
        residual: true
        input_dropout: 0.0
        attention_dropout: 0.0
        labels: none
      train:
        weight_decay: 0.01
train:
  epochs: 3
  stage_epochs: []
  lr: 0.01
  weight_decay: auto
  batch_size: 10000
  fanouts: null
  select: score
  patience: 50
  patience_on: selected
  validate_every: 1
  pool: held_out
  precision: float32
  compile: false
pretrain:
  epochs: 20
  steps_per_epoch: auto
  batch_size: 256
  lr: 0.001
  weight_decay: 0.01
  max_dropout: 0.2
  max_gradient_norm: 0.5
  valid_share: 0.1
  target_types: null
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
  _target_: farhop.models.gamlp.GAMLP
  name: gamlp
  hops: 1
  operator: gcn
  hidden: 4
  encoders: separate
  attention: recursive
  score_activation: sigmoid
  residual: auto
  initial_residual: 0.5
  output_layers: 2
  reference_layers: 2
  batch_norm: none
  dropout: 0.5
  input_dropout: auto
  attention_dropout: auto
  labels: published
  label_hops: 1
  label_operator: da
  label_folds: 10
  label_layers: 2
  label_reference_layers: 2
  train_label_reference: true
  label_dropout: 0.0
  subsets: 8
  subset_seed: 0
  subset_init: mean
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
