# Web pages of one university: 183 nodes, 5 classes, 10 fixed splits (the corrected version)
_target_: farhop.data.loaders.geom_gcn.load
name: cornell
url: https://raw.githubusercontent.com/WillHua127/GraphKAN-Graph-Kolmogorov-Arnold-Networks/d3249c06598f8c20806d490ba4847e1cd85fd014/data/cornell/raw
sha256:
  nodes: 38561ad44e29199a826ccef7f94f469b94a912076f83fbc453a69b8ac2b4b858
  edges: 12dc60defc4f8a1f18499e3695bfd62ef0421f9b722297276e7f02dec7ae3dca
splits_url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f/splits/cornell_split_0.6_0.2_{i}.npz
splits_sha256:
  - 14022a1e19ec7fc0a07a2c06a785a2f9dc52809dbcd1c14fc318f7800675d73f
  - 5568fa27e968a724c92211bf97026a36a08893cf94b218043e49b4c973c35cfb
  - 763fc1f423395e4172617fa5b6bc0d7adad2241e5fedd1a4f0a098a67f9dc8e9
  - 4334321cd9ec42de9d51107fb9a6dc310512e0921bc1cff0f390301ee37315fa
  - 2b6b3ef396f4dc7fcdc276fb16b88bb87409b25879dd672b3a506eca844dd8d7
  - 1a40ef8b20aa9e1aa850e1abdaba3efac1f66c98ef2c6a59eadefa21136ece6b
  - bcddf4ab59eae4c7d47b8a6cec9025a54ec0e6d3f3bdcd7678e201f25ace4642
  - 2b497e12dfc123d7e7c9bb4fc4a82b5bee18409e109a3e3a04da439cacec964d
  - 5c4e110d252d7ad156b2e4cd34b6dbd1cecbcc1755f8d72e932cc2a54f2b643c
  - 80f1531807194d301affbf6f879a4ab4f56a19bdccb62d192e3ecd1b5275f052
