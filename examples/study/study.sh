# A paper's experiments. Run it in a copy of this folder. Its arguments, such as device=cpu, go to every command.
set -e
# The main table and the costs, with the same search for every method
farhop -m --config-dir=. task=benchmark dataset=cora,citeseer model=gated,gcn,sgc benchmark.trials=5 runs=5 "$@"
# An ablation of the winner
farhop -m --config-dir=. experiment=cora/best_gated model.gate=true,false runs=5 "$@"
# The winners under noise in the edges
farhop -m --config-dir=. experiment=cora/best_gated,cora/best_gcn,cora/best_sgc runs=5 \
    transform=edge_noise transform.edge_noise.share=0,0.2,0.4 "$@"
# The names for the paper
farhop task=report --config-dir=. +paper=names "$@"
farhop task=export "$@"
