# Stochastic gradient descent with momentum
_target_: torch.optim.SGD
name: sgd
momentum: 0.9
nesterov: false
spare_norms_and_biases: false
