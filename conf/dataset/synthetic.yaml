# A generated graph of any size, with skewed degrees and communities
_target_: farhop.data.loaders.synthetic.load
name: synthetic
nodes: 5000
degree: 10 # mean, counting both directions
features: 32
classes: 5
communities: null # four for each class
within: 0.8 # share of edges kept inside a community
noise: 4.0 # in the features, relative to the class signal
train: 0.1
valid: 0.1 # the rest are test nodes
seed: 0
