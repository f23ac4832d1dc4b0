base: gamlp
auto: {tries: 1}
model: {encoders: shared, operator: da_loops, hops: 8, residual: false, dropout: 0.0, input_dropout: 0.0,
        attention_dropout: 0.0, labels: none}
train: {weight_decay: 3.0e-3}
