# A constant learning rate
_target_: farhop.runner.training.schedules.constant
name: none
