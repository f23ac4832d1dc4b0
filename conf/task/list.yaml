# Show this list
_target_: farhop.runner.tasks.listing.run
