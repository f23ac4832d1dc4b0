# Graph auto-encoder: tell masked edges from as many non-edges
_target_: farhop.runner.pretraining.baselines.AutoEncoder
name: gae
mask_rate: 0.5
hide_edges: true
