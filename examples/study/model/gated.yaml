# An MLP's logits, spread over the graph and weighed by a gate
_target_: gated.GatedHops
hidden: 64
hops: 8
dropout: 0.5
gate: true
