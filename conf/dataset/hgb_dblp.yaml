# @package _global_
# HGB, typed: 4,057 authors in 4 classes, with their papers, terms and venues
dataset:
  _target_: farhop.data.loaders.hgb.load
  name: hgb_dblp
  fill: # for the models that read one matrix
    method: ids # or neighbours, complex, transe
  url: https://raw.githubusercontent.com/YJJGo/PM-HGNN/0f9d341e77cbec0cea73a2690b479807292179c5/data/DBLP.zip
  sha256: 1e0640d29b0d1e413b606cee6cb39d4c4f156967c8a4d51adaac6ff71efebf8f
metrics: [micro_f1]
