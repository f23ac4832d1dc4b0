# Append the smoothest eigenvectors of the graph's Laplacian
laplacian:
  _target_: farhop.data.transforms.encodings.laplacian
  width: 16
