# OGB: 2.4M Amazon products, 47 classes, split by sales rank
_target_: farhop.data.loaders.ogb.load
name: ogbn-products
url: null # null for OGB's own address
