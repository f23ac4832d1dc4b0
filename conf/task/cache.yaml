# List the cache
_target_: farhop.runner.tasks.cache.show
