# Generated chains: is this node's motif the commoner one in its graph? Tested on unseen graphs
_target_: farhop.data.loaders.motifs.load
name: motifs
elements: 10
train_graphs: 1000
valid_graphs: 100
test_graphs: 100
seed: 0
