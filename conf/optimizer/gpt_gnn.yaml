# AdamW as GPT-GNN's authors set it. task=pretrain starts from this one
defaults: [adamw, _self_]
name: gpt_gnn
eps: 1.0e-6
