# Stages that add the previous stage's confident predictions as hard labels
sle:
  _target_: farhop.runner.tricks.pseudo_labels.SLE
  stages: 3
  threshold: 0.9
  keep: best # the stage with the best validation score; or last
