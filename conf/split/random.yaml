# Fractions of the labelled nodes, drawn again for each seed
kind: random
train: 0.6
valid: 0.2
test: null # the rest
stratified: false # the same fractions within each class
