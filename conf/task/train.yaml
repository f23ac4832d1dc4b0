# Train and score (the default)
_target_: farhop.runner.tasks.train.run
