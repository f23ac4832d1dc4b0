# @package _global_
# HGB, typed: 3,025 papers in 3 classes, with their authors, subjects and terms
dataset:
  _target_: farhop.data.loaders.hgb.load
  name: hgb_acm
  fill: # for the models that read one matrix
    method: ids # or neighbours, complex, transe
  url: https://raw.githubusercontent.com/YJJGo/PM-HGNN/0f9d341e77cbec0cea73a2690b479807292179c5/data/ACM.zip
  sha256: 147f6e56b3b42de1190fbdcb1aab40ee546053b8556e2ed90b7450d8a1baa044
metrics: [micro_f1]
