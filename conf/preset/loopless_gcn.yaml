base: gcn
auto: {tries: 1}
model: {self_loops: false, norm: batch, output_layer: true, dropout: 0.0, input_dropout: 0.0}
train: {lr: 0.005, weight_decay: 0.0, epochs: 500, patience: 100}
