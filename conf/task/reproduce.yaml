# Run experiment=<dataset>/<recipe> with its published seeds, and compare the scores
_target_: farhop.runner.tasks.reproduce.run
