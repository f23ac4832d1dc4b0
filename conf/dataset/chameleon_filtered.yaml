# Wikipedia pages, without duplicates: 890 nodes, 5 classes, 10 fixed splits
_target_: farhop.data.loaders.npz.load_heterophilous
name: chameleon_filtered
url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data/chameleon_filtered.npz
sha256: bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5
