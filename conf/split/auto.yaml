# The dataset's public split, its fixed ones, a dated table's by time, or else random 60/20/20 (the default)
kind: auto
by_time: true # false draws a dated table's split too
cross_validate: true # where a drawn split would validate on few nodes
