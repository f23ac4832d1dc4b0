# OGB: 169,343 arXiv papers, 40 classes, split by year
_target_: farhop.data.loaders.ogb.load
name: ogbn-arxiv
url: null # null for OGB's own address
