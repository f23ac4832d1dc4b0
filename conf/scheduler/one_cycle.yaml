# GPT-GNN's linear rise and fall. task=pretrain starts from this one
_target_: farhop.runner.training.schedules.triangle
name: one_cycle
peak_at: 0.02 # of the run
first_share: 0.04 # of the peak
final_share: 0.0004
