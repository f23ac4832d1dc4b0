# @package _global_
# SAGN+MCR on GIANT's text features, as published
defaults:
  - /experiment/ogbn-products/sagn_mcr
dataset:
  features: X.all.xrt-emb.npy # GIANT's file, which you fetch yourself
model:
  hidden: 256
  layers: 1
  label_hops: 9
trick:
  mcr:
    weight: 0.02
    warmup: 99 # their 100, counted from 1
    main_pass: false
    batch_size: 50000
    ramp_decay: false
reference:
  valid: 93.89 ± 0.02
  test: 86.51 ± 0.09
  parameters: 1154654
  features: 768
