# Citation graph: 17,716 papers, 4 classes, no split of its own
_target_: farhop.data.loaders.npz.load_sparse
name: dblp
url: https://raw.githubusercontent.com/EdisonLeeeee/GraphData/d0e580f71c774f6802b1e0db1b7c8b6a1122e423/datasets/dblp.npz
sha256: 733c4ec2eec712a3c2b6cf9660ba9f4e1bdf4ce27869114f1de29d8e7a5a24f5
