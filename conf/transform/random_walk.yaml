# Append the chances that a random walk is back at its node after 1, 2, ... steps
random_walk:
  _target_: farhop.data.transforms.encodings.random_walk
  width: 16
  probes: 4096 # exact in a connected component of up to so many nodes, and an estimate in a larger one
