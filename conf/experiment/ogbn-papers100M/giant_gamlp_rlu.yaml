# @package _global_
# GAMLP+RLU on GIANT's text features, with the settings of gamlp_rlu
defaults:
  - /experiment/ogbn-papers100M/gamlp_rlu
dataset:
  features: X.all.xrt-emb.npy # GIANT's file, which you fetch yourself
reference:
  valid: null
  test: 69.67 ± 0.05
  parameters: 21551631
  features: 768
