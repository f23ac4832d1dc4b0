# Draw what the model in checkpoint=<a run's folder> has learnt
_target_: farhop.runner.tasks.explain.run
