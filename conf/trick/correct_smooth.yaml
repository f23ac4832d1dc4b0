# Post-processing: spread the training errors, then the predictions
correct_smooth:
  _target_: farhop.runner.tricks.correct_smooth.CorrectAndSmooth
  scale: auto # or a fixed factor; 0 only smooths
  correct_alpha: 0.8
  correct_operator: dad
  smooth_alpha: 0.8
  smooth_operator: dad
  rounds: 50
  keep: best # leave it out if it lowers the validation score; last always applies it
