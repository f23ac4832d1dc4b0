# Your own folder in OGB's layout, typed or not
_target_: farhop.data.loaders.ogb_folder.load
name: ogb_folder
path: null
split_name: null # a folder in split/; null takes the only one
directed: true # false adds each edge's reverse
scale_features: true # false leaves them as they are
fill: # the features of types that have none
  method: neighbours # or complex, transe
  folder: null
