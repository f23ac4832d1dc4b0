# farhop run, format 1
trick:
  correct_smooth:
    _target_: farhop.runner.tricks.correct_smooth.CorrectAndSmooth
    scale: auto
    correct_alpha: 0.8
    correct_operator: dad
    smooth_alpha: 0.8
    smooth_operator: dad
    rounds: 50
    keep: best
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
output: grid
cache: /tmp/farhop/cache
mirror: null
max_download_gb: 5
memory_gb: auto
device: cpu
threads: 1
deterministic: false
features:
  scaling: l1
  dtype: float32
auto:
  tries: null
  candidates: {}
train:
  epochs: 3
  stage_epochs: []
  lr: 0.2
  weight_decay: 1.0e-05
  batch_size: 10000
  fanouts: null
  select: score
  patience: null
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
  _target_: farhop.models.fixed_hops.SGC
  name: sgc
  hops: 2
  operator: gcn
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
