# Products bought together: 7,650 nodes, 8 classes, one 60/20/20 split
_target_: farhop.data.loaders.npz.load_sparse
name: amazon_photo
url: https://raw.githubusercontent.com/EdisonLeeeee/GraphData/d0e580f71c774f6802b1e0db1b7c8b6a1122e423/datasets/amazon_photo.npz
sha256: f0552bc8bcdb103c25b07cf4619bd9458af435c0728dc8366e86ffb912018c25
split_url: https://raw.githubusercontent.com/LUOyk1999/tunedGNN/23f9604e8b13a9a6d3faa2f691cd844006979153/medium_graph/data/amazon-photo_split.npz
split_sha256: 0609f6ab15ddabfe33a34f10d960d09499e634472f72104abb1f3be858127432
