base: gbp
model: {hidden: 128, alpha: 0.2}
trick: {rlu: {threshold: 0.6, temperature: 0.4}, scr: {}}
train: {weight_decay: 5.0e-3, patience: 50}
