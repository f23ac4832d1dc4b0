# Download and propagate what a configuration needs, without training
_target_: farhop.runner.tasks.prepare.run
