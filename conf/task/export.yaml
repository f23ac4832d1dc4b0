# Write one archive that repeats the commands of the output folder, for a reviewer
_target_: farhop.runner.tasks.export.run
