# 24 protein graphs, 121 labels (multi-label), tested on 2 unseen graphs
_target_: farhop.data.loaders.dgl_archives.load_ppi
name: ppi
url: https://data.dgl.ai/dataset/ppi.zip
