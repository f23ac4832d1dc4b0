# Later layers win: this file, the model's defaults, tuned settings, an experiment, the command line.
defaults:
  - _self_
  - task: train
  - dataset: digits
  - split: auto
  - model: gamlp
  - trick: none
  - optional tuned: ${dataset}/${model}
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/help: farhop

trick: {}

split:
  seed: null # one fixed split or random draw for every run; null follows the run's seed
  inductive: auto # hide the test nodes from training
  hide_valid: false # hide the validation nodes too
metric: auto # or accuracy, balanced_accuracy, micro_f1, macro_f1, roc_auc

seed: 0
runs: 1
rerun: false
fail_fast: false
predictions: false

checkpoint: null # the run's folder, for task=explain
explain:
  node: null # whose influence is drawn; null takes a typical test node
  steps: null # of the walks; null takes the model's depth

output: outputs
cache: ${oc.env:FARHOP_CACHE,null}
mirror: ${oc.env:FARHOP_MIRROR,null}
max_download_gb: 5
memory_gb: auto
device: auto
deterministic: false

features:
  scaling: none
  dtype: float32

train:
  epochs: 200
  stage_epochs: []
  lr: 0.01
  weight_decay: 5.0e-4
  batch_size: 10000
  fanouts: null # neighbours sampled for each layer; null trains on the whole graph
  select: score # or loss: which validation figure picks the checkpoint
  patience: null
  patience_on: selected # or either: a new best score or loss
  validate_every: 1
  pool: held_out
  precision: float32
  compile: false

wandb:
  mode: auto
  project: farhop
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
