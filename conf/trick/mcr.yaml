# Consistency with a mean teacher, a moving average of the student
mcr:
  _target_: farhop.runner.tricks.consistency.Consistency
  weight: 1.0
  temperature: 0.5
  views: 1
  target: teacher # or views
  distance: squared # or kl
  decay: 0.99
  perturbation: dropout # or drop_node, drop_edge
  rate: 0.5 # of drop_node and drop_edge
  nodes: confident # or previous_stage, reliable, all
  threshold: 0.5
  final_threshold: 0.3
  warmup: 20
  refresh: 10
  main_pass: true
  follow_rlu: true
  batch_size: null
  evaluation_decay: 0.0
  ramp_decay: true
