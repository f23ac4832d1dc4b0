# Every combination of the swept values (the default)
_target_: hydra_plugins.farhop.GridSweeper
max_batch_size: null
params: null
