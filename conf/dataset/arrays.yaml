# A DGLGraph or arrays, passed to farhop.runner.run from Python
_target_: farhop.data.loaders.arrays.load
name: arrays
target_kind: auto # or classes, number
scale_features: true # false leaves them as they are
directed: auto # or true, false: whether model.direction=auto chooses
