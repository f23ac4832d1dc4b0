# Learn from a teacher: the previous stage, another model or a saved run
distill:
  _target_: farhop.runner.tricks.distill.Distill
  teacher: previous # or a model's name, a preset, or a run's folder
  teacher_overrides: []
  weight: 0.9
  temperature: 1.0
  keep: best # the stage with the best validation score; or last
