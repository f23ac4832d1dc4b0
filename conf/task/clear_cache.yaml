# Remove everything from the cache but the downloads
_target_: farhop.runner.tasks.cache.clear
