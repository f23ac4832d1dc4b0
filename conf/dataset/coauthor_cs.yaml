# Authors who wrote together: 18,333 nodes, 15 classes, one 60/20/20 split
_target_: farhop.data.loaders.npz.load_sparse
name: coauthor_cs
url: https://raw.githubusercontent.com/EdisonLeeeee/GraphData/d0e580f71c774f6802b1e0db1b7c8b6a1122e423/datasets/coauthor_cs.npz
sha256: 48e79e9e838aab635ca8fff852d25cb804c0d8ed79e5bae0f1a8f2d147b2188d
split_url: https://raw.githubusercontent.com/LUOyk1999/tunedGNN/23f9604e8b13a9a6d3faa2f691cd844006979153/medium_graph/data/coauthor-cs_split.npz
split_sha256: b8c46a38d93b1f9d6b8b8ab944d870e8d44ccdde0639188681e0d38212480ec5
