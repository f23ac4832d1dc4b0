# Unsupervised GraphSAGE: tell the nodes of short walks from random ones
_target_: farhop.runner.pretraining.baselines.WalkContrast
name: graphsage
walks: 2
length: 2
negatives: 5
