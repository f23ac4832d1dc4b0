# Multiply the rate by gamma every step_size epochs
_target_: torch.optim.lr_scheduler.StepLR
name: step
step_size: 50
gamma: 0.5
