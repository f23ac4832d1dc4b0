# Rank and compare the runs in the output folder
_target_: farhop.runner.tasks.report.run
