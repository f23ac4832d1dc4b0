# Make a share of the training and validation labels wrong
label_noise:
  _target_: farhop.data.transforms.noise.label_noise
  share: 0.2
  seed: null # null follows the run's seed
