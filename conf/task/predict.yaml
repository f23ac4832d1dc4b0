# Predict with the model in checkpoint=<a run's folder>, on its own graph or another
_target_: farhop.runner.tasks.predict.run
