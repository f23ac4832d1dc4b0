# OGB: 111M papers, 172 classes, split by year
_target_: farhop.data.loaders.ogb.load
name: ogbn-papers100M
url: null # null for OGB's own address
