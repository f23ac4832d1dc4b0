# Later layers win: this file, the model's defaults, tuned settings, an experiment, the command line.
defaults:
  - _self_
  - task: train
  - dataset: digits
  - model: gamlp
  - trick: none
  - optional tuned: ${dataset}/${model}
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/help: farhop

trick: {}

seed: 0
runs: 1
rerun: false
fail_fast: false
predictions: false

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
  patience: null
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
  callbacks:
    summary:
      _target_: farhop.runner.sweep.Summary
