# Human protein interactions: 3,890 nodes, 50 labels (multi-label), no features or split of its own
_target_: farhop.data.loaders.communities.load
name: biogrid
features: identity # or none, structural
stem: PPI
url: https://raw.githubusercontent.com/THUDM/ProNE/873630a5943f3eba8f4bbc9751fdf16af98d2171/data
sha256:
  ungraph: 853faf8f8f9705d0ccf2f12db80277cc779ccef04ba6a8703671138dca76796a
  cmty: d57a61e7cc5c46acafdd370c5126a2a5c57cb23f1a84ed1d0877f20149c90637
