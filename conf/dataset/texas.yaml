# Web pages of one university: 183 nodes, 5 classes, 10 fixed splits
_target_: farhop.data.loaders.geom_gcn.load
name: texas
url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f/new_data/texas
sha256:
  nodes: cf5a3ca346cdd1210b8342e22517fcbbdae658065b7a3145f59350e50e6236a3
  edges: 0fe85183243a78cbee9b85a684f8240963d04d1020d10e9cd2b8cfb25e33b476
splits_url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f/splits/texas_split_0.6_0.2_{i}.npz
splits_sha256:
  - 7ba77bf7a8856fcc0ab15623a611b8cdce994e820f577da914123fb4f45272b0
  - 21cc244a96e3c51ad7993afb4dd227f90e467d82b964bb42d7d9fc500a6ef87f
  - b9e96a699ccf3a4c31ffbd03e52b25570889833425d20fa44e06c37b327cf61e
  - 1a7deeb1285009789d5e6045d7e39f7d019c9223d9a75a2b7ce5e26d33b51f63
  - b5419ff3fe31adcae66fdb085d4f47d0b188e9436ab59f438632af969aafc674
  - 68405fd1b9ff6105d99717220ecbd198785e338bf4a73abee722bbc9703d2667
  - 8ad78b973164e70e5ac0d282e79adcbc6006e373909fbdfd72a13131e09040b8
  - a84bcbf997365bddf5fdf72ed49dc7e435e475f8c6210f8cdee7c8581a2bd6df
  - 65ba65f296f91d40d2d7d3c9369b67415094a7e254c6eee48cd6d6531c586fdf
  - 4306981d654ad8835c000c1f73fb6c1e60dfe99e26c13a6073f3b0f4cc3ce6ee
