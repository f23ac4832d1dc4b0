# Search for the best mean validation score
_target_: hydra_plugins.farhop.OptunaSweeper
n_trials: 40 # in all, with those of earlier attempts
n_jobs: 1 # trials that the launcher gets at once
seed: 0
ready_spaces: auto # search conf/space: true, false, or auto for when the command line sweeps nothing
params: {} # further sweeps, as on the command line
startup_trials: 10 # drawn at random
prune_every: auto # the epoch at which poor trials first stop; auto is an eighth of a trial's, and null stops none
study_name: null # null is a hash of the settings, the space, the data and your code
storage: null # a database's URL, for Optuna's copy of the trials; null is an SQLite file in <output>/searches
