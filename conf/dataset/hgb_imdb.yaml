# @package _global_
# HGB, typed: 4,932 movies with 5 genres, and their directors, actors and keywords
dataset:
  _target_: farhop.data.loaders.hgb.load
  name: hgb_imdb
  fill: # for the models that read one matrix
    method: ids # or neighbours, complex, transe
  url: https://raw.githubusercontent.com/YJJGo/PM-HGNN/0f9d341e77cbec0cea73a2690b479807292179c5/data/IMDB.zip
  sha256: 87805e2ea25debfbbea932578a354312938d12192926d6de6e292741744bcbe7
metrics: [micro_f1]
