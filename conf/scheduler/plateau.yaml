# Lower the rate whenever the validation loss has stopped falling
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
name: plateau
mode: min # max watches the validation score
factor: 0.5
patience: 10
