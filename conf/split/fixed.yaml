# The dataset's numbered splits: seed i takes split i
kind: fixed
