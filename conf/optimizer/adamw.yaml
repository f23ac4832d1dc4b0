# Adam, with train.weight_decay taken straight from the weights
_target_: torch.optim.AdamW
name: adamw
betas: [0.9, 0.999]
eps: 1.0e-8
spare_norms_and_biases: false
