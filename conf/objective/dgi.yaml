# Deep Graph Infomax: tell true nodes from those with shuffled features
_target_: farhop.runner.pretraining.baselines.Infomax
name: dgi
