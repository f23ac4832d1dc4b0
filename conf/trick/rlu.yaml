# Stages that learn from the previous stage's confident soft labels
rlu:
  _target_: farhop.runner.tricks.pseudo_labels.RLU
  stages: 3
  threshold: 0.7
  temperature: 0.5
  weight: 0.3
  keep: best # the stage with the best validation score; or last
  label_input: true # the reliable nodes also join a model's propagated labels
