# Add Gaussian noise to the features
feature_noise:
  _target_: farhop.data.transforms.noise.feature_noise
  deviation: 0.1 # in the features' own units, before features.scaling
  seed: null # null follows the run's seed
