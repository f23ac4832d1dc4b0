# Move, add or remove a share of the edges at random
edge_noise:
  _target_: farhop.data.transforms.noise.edge_noise
  share: 0.2
  mode: rewire # or add, remove
  seed: null # null follows the run's seed
