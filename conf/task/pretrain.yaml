# Train a message-passing encoder without labels, for pretrained=<its folder>
defaults:
  - override /optimizer@_global_.optimizer: gpt_gnn
  - override /scheduler@_global_.scheduler: one_cycle
_target_: farhop.runner.tasks.pretrain.run
