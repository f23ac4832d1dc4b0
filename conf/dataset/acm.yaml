# Typed: 4,019 papers in 3 classes, with their authors and subjects
_target_: farhop.data.loaders.heco.load_acm
name: acm
labels_per_class: 60 # or 20, 40: which published split
fill: # the features of types that have none
  method: neighbours # or ids, complex, transe
  folder: null # of your own, with a <type>.npy or <type>.pt for each
  embedding:
    width: 256
    steps: 2000
    batch_size: 1000
    negatives: 200
    margin: 10.0
    lr: 0.1
    penalty: 2.0e-6
    seed: 0
url: https://raw.githubusercontent.com/liun-online/HeCo/20e8ca2042838877b2c815279920218b6bbea1db/data/acm
sha256:
  a_feat: e2f2ac8d357310149fc7badbf32ea0b171dec25aad6c37ec45de592666c65555
  labels: 019284b3e6a58fc8ebd432fb99aaaf183ad41dbf56b8ca7af0b56dca9dd844b5
  p_feat: 9e1019dfceaaabb19ee5b5f09de3147ffbaa818b43c3fc3f92bdfaf4ed5f02f4
  pa: e67385fc13c3b3b624d81de7eb6e4245d9aeafa063c5466c6fab0f151bcb84d6
  ps: 3da7615ef5567c5f7f1ab9ec770c4b4b8b6a54790baa1cda3d4499329dfc22d5
  test_20: eb90e38c882009c6439d749d160d39ed64f8813e9f672c02be54993914934afa
  test_40: f73d7e23459dd654a7567ee8bf123849f400096f8fac558dc37033d3fdc11aa6
  test_60: 5181ccdeacc54b88ed53681ba9f2c789cc6d67a499f40a68ac6827a96932b976
  train_20: 6bf4c1cef638f3ffe1826091b9be7fbff23a4935dfbde03c24b492d264d67684
  train_40: 98239282e69e9775a9b13bc54598cc780eca31dcaeb81963efbbd4c6c3e51435
  train_60: 5b86f56415b84d1faa8c8f864cd37272589ec4ffff1b0ca347d4c39ee38dcc02
  val_20: 4280dccb661a50196502a39973a462919399fcfcd97b1d43581dfa9ca02d1b5d
  val_40: 19fb1e72b76bc24da95423d1a83583a42fe5b62d69b2b197312f630ff5096202
  val_60: e234b6c1e19445ed6cc3694a273b943bbded8e847a9d0246f18d59f76fb8cd5d
