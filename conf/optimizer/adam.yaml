# Adam, with train.weight_decay added to the gradient
_target_: torch.optim.Adam
name: adam
betas: [0.9, 0.999]
eps: 1.0e-8
spare_norms_and_biases: false
