# @package _global_
# GCNII* on the ten fixed splits, as published
defaults:
  - /experiment/citeseer/gcnii_fixed
  - override /dataset: pubmed
model:
  alpha: 0.1
reference:
  test: '90.30'
