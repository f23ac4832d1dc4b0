# Crowd workers who shared a task: 11,758 nodes, 2 classes, 10 fixed splits, ROC-AUC
_target_: farhop.data.loaders.npz.load_heterophilous
name: tolokers
metric: roc_auc
url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data/tolokers.npz
sha256: dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667
