# OGB, typed: 736,389 papers in 349 classes, with authors, fields and institutions
_target_: farhop.data.loaders.ogb_typed.load
name: ogbn-mag
url: null # null for OGB's own address
fill: # the features of types that have none
  method: neighbours # or ids, complex, transe
  folder: null # of your own, with a <type>.npy or <type>.pt for each
  embedding:
    width: 256
    steps: 500000
    batch_size: 1000
    negatives: 200
    margin: 10.0
    lr: 0.1
    penalty: 2.0e-6
    seed: 0
