base: many_labels
model: {hidden: 128, label_hops: 4, residual: true, batch_norm: hidden, dropout: 0.4, input_dropout: 0.1,
        attention_dropout: 0.0}
train: {batch_size: 512, lr: 0.003, weight_decay: 1.0e-5, epochs: 100, patience: 15}
