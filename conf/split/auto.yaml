# The dataset's public split, or else its fixed ones, or else random 60/20/20 (the default)
kind: auto
