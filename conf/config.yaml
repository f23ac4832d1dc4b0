# Later layers win: this file, the model's defaults, your own tuned/ file, an experiment, the command line.
defaults:
  - _self_
  - optimizer: adam
  - scheduler: none
  - task: train
  - dataset: digits
  - split: auto
  - transform: none
  - model: gamlp
  - trick: none
  - objective: gpt_gnn
  - optional tuned: ${dataset}/${model}
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/help: farhop
  - override hydra/sweeper: grid

transform: {}
trick: {}

split:
  seed: null # one fixed split or random draw for every run; null follows the run's seed
  inductive: auto # hide the test nodes from training
  hide_valid: auto # hide the validation nodes too, as a split by time does
  label_fraction: 1.0 # the share of each class's training labels that is kept
# Or accuracy, balanced_accuracy, micro_f1, macro_f1, roc_auc, average_precision, recall_at_k, log_loss, r2, rmse, mae,
# or your function, after the direction in which it is better: max:sklearn.metrics.matthews_corrcoef
metric: auto
metrics: [] # further ones, which are only reported

seed: 0
runs: 1
rerun: false
save_every: auto # seconds between saves of an unfinished run
fail_fast: false
predictions: false
refit: auto # train the final model on all the labels. auto does so for your own data
dry_run: false # print the parameter count and the estimates, without the data
reference: null # an experiment's published scores, for task=reproduce
reproduce:
  margin: 1.0 # the largest gap that counts as a match, in points or the metric's own unit

benchmark:
  trials: null # for each cell. null is 20, unless seconds are given
  seconds: null # of training for each cell's search
  search_runs: 1 # the seeds of a trial
  tune: each_split # or once
  halving: true # trials that are behind on validation stop early
  head_start: false # begin from your own tuned/ files, and try every `auto` candidate

checkpoint: null # the run's folder, for task=explain; task=predict also averages a list or a pattern with *
allow_changed_code: false # use that run although your code has changed since it was trained
predict:
  labels: auto # the known labels on a changed graph: the run's `stored` ones, or all of the `new` graph's
  probabilities: false
  embeddings: false
  new_nodes: null # files of rows and edges to add to the run's own graph. Only these rows are predicted
  new_edges: null
  new_features: null
explain:
  node: null # whose answer is explained: an id or a row number. null takes a typical test node
  id: null # the same, for an id that could be a row number too
  steps: null # of the walks; null takes the model's depth

pretrained: null # the folder of a task=pretrain run, whose encoder training starts from
finetune:
  freeze: false # train the classifier alone
  other_features: false # accept other feature values, whose columns mean the same

report:
  baseline: null # such as 'model=gcn trick=none'; null takes the row with the fewest tricks
  tuned_over: auto # how many settings you compared to find these. Reports count them as tried
  names: {} # what tables call a row, a dataset or a setting
  order: [] # the rows that come first in tables
  columns: null # the swept key whose values are a comparison's columns; null takes the dataset

export:
  file: null # the archive of task=export; null is study.zip in the output folder

output: outputs
cache: ${oc.env:FARHOP_CACHE,null}
cache_gb: auto
mirror: ${oc.env:FARHOP_MIRROR,null}
max_download_gb: 5
memory_gb: auto
device: auto
threads: auto
deterministic: false

features:
  scaling: none
  dtype: float32
  components: auto # the columns that models of hops get in place of wide, sparse features; null keeps them all

auto:
  tries: null # how many of the candidates a run tries; null for all
  halving: true # those that are behind on validation stop early
  candidates: {} # a model's values for its settings that are `auto`. The best on validation is kept
  scarce_labels: null # a candidate that comes first where a run cross-validates

train:
  epochs: 200
  stage_epochs: []
  lr: 0.01
  weight_decay: 5.0e-4
  max_gradient_norm: null
  label_smoothing: 0.0
  batch_size: auto # all nodes for a model that reads the graph, and otherwise 10000
  fanouts: null # neighbours sampled for each layer; null trains on the whole graph
  select: auto # or score, loss: which validation figure picks the checkpoint
  patience: null
  patience_on: selected # or either: a new best score or loss
  validate_every: 1
  class_weight: auto # or none, balanced
  threshold: auto # of the positive class's probability: fit, none or a number
  temperature: auto # of the probabilities: fit, none or a number
  pool: auto # or held_out, all: the nodes that tricks may learn from
  precision: auto # or float32, bfloat16. auto trains large products in bfloat16, on a processor made for that
  compile: false

pretrain:
  epochs: 20
  steps_per_epoch: auto # one pass over the targets, and at least 31
  batch_size: 256 # targets in a step
  lr: 0.005 # the peak
  weight_decay: 0.01
  max_dropout: 0.2 # caps the model's rates, which are meant for a few labels
  max_gradient_norm: 0.5
  feature_length: 1.0 # shorter rows of features are learnt from as if they were this long; null leaves them
  valid_share: 0.1 # of the nodes, which are targets only in validation
  target_types: auto # of a typed graph; null for all. auto is GPT-GNN's classified type, and all for the others
  sampler: auto # whole up to 5,000 nodes, and budget beyond
  sampler_depth: 6
  sampler_width: 128

wandb:
  mode: auto
  project: null # WANDB_PROJECT, or else farhop
  entity: null
  tags: []

hydra:
  # Runs name their own folders, so Hydra's keep only a multirun's job records.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${folder:${output}}/multirun/${now:%Y-%m-%d_%H-%M-%S.%f}
    subdir: ${hydra.job.num}
  # Hydra shows every library's notes, and these two write hundreds of lines for one picture.
  hydra_logging:
    loggers:
      fontTools: {level: WARNING}
      matplotlib: {level: WARNING}
  callbacks:
    summary:
      _target_: farhop.runner.sweep.Summary
