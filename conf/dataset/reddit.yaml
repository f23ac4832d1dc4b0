# Posts with shared commenters: 232,965 nodes, 115M edges, 41 classes, the public split
_target_: farhop.data.loaders.dgl_archives.load_reddit
name: reddit
url: https://data.dgl.ai/dataset/reddit.zip
