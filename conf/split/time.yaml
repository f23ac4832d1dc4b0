# @package _global_
# By date: pre-train on the earliest nodes, then train, validate and test on ever later ones. The years suit Pubmed
split:
  kind: time
  train_from: 2002
  valid_from: 2006
  test_from: 2007
  inductive: true
  hide_valid: true
train:
  pool: all # the validation and test nodes are hidden, so tricks use the earlier ones
