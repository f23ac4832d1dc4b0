# A number of nodes from each class, drawn again for each seed
kind: per_class
train: 20
valid: 30
test: null # the rest
