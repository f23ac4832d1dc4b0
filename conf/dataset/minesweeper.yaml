# A generated grid with hidden mines: 10,000 nodes, 2 classes, 10 fixed splits, ROC-AUC
_target_: farhop.data.loaders.npz.load_heterophilous
name: minesweeper
metric: roc_auc
generated: true
url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data/minesweeper.npz
sha256: e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3
