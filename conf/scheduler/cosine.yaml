# A linear warm-up, then half a cosine over the remaining epochs
_target_: farhop.runner.training.schedules.cosine
name: cosine
warmup: 10 # epochs, and at most half of them
final_share: 0.0 # of train.lr
