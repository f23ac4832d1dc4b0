base: gat
auto: {tries: 1}
model: {hidden: 16, input_dropout: 0.7}
features: {scaling: l1}
train: {lr: 0.01}
