# wandb sweep docs/wandb_sweep.yaml, then wandb agent <the id that it prints>
name: gamlp-cora
method: bayes
run_cap: 60
metric:
  name: mean_valid
  goal: maximize
command:
  - farhop
  - dataset=cora
  - model=gamlp
  - seed=100
  - runs=3
  - ${args_no_hyphens}
parameters:
  train.lr: {distribution: log_uniform_values, min: 0.001, max: 0.05}
  train.weight_decay: {distribution: log_uniform_values, min: 0.00001, max: 0.02}
  model.hidden: {values: [32, 64, 128, 256]}
  model.hops: {distribution: int_uniform, min: 2, max: 16}
  model.dropout: {distribution: q_uniform, min: 0.0, max: 0.8, q: 0.1}
  model.residual: {values: [false, true]}
