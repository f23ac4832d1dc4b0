# The sizes that datasets were published with, for task=reproduce and dry_run=true.
# `edges` counts the rows that farhop reads, and `split` the public one. `content` is the hash of the whole dataset.
# `widths` are the columns of each node type that has any. Without it, every type has `features`.
cora:
  nodes: 2708
  edges: 10556
  features: 1433
  classes: 7
  split: [140, 500, 1000]
  content: 'ebe7a8d34355b5c84268'
citeseer:
  nodes: 3327
  edges: 9228
  features: 3703
  classes: 6
  split: [120, 500, 1000]
  content: '31186bc8e16f7e7683f6'
pubmed:
  nodes: 19717
  edges: 88651
  features: 500
  classes: 3
  split: [60, 500, 1000]
  content: '421e7858f55cc9fbce51'
cornell:
  nodes: 183
  edges: 298
  features: 1703
  classes: 5
  content: 'e55175e2614280d01a63'
texas:
  nodes: 183
  edges: 325
  features: 1703
  classes: 5
  content: '6a32c4ebfdb424b00241'
wisconsin:
  nodes: 251
  edges: 515
  features: 1703
  classes: 5
  content: '96ef214413e32a2c5b44'
actor:
  nodes: 7600
  edges: 33391
  features: 932
  classes: 5
  content: '46db9d088a64e8bd7a46'
chameleon_filtered:
  nodes: 890
  edges: 8854
  undirected: true
  features: 2325
  classes: 5
  content: '2e967ae44ce213159eb4'
minesweeper:
  nodes: 10000
  edges: 39402
  undirected: true
  features: 7
  classes: 2
  content: 'b3d20cd39b8104608c18'
tolokers:
  nodes: 11758
  edges: 519000
  undirected: true
  features: 10
  classes: 2
  content: '477f5e4189ef7b8e2077'
roman_empire:
  nodes: 22662
  edges: 32927
  undirected: true
  features: 300
  classes: 18
amazon_ratings:
  nodes: 24492
  edges: 93050
  undirected: true
  features: 300
  classes: 5
questions:
  nodes: 48921
  edges: 153540
  undirected: true
  features: 301
  classes: 2
amazon_photo:
  nodes: 7650
  edges: 143663
  features: 745
  classes: 8
  split: [4590, 1530, 1530]
  content: '5f26d02c741e933769e6'
coauthor_cs:
  nodes: 18333
  edges: 163788
  features: 6805
  classes: 15
  split: [10999, 3666, 3668]
  content: '6590a395fd7092354204'
dblp:
  nodes: 17716
  edges: 105734
  features: 1639
  classes: 4
  content: '9f0d624e692df9b5af08'
acm:
  nodes: 11246
  edges: 17426
  undirected: true
  features: 1902
  classes: 3
  split: [180, 1000, 1000]
  types: {paper: 4019, author: 7167, subject: 60}
  relations:
    paper written_by author: 13407
    paper about subject: 4019
hgb_acm:
  nodes: 10942
  edges: 273936
  undirected: true
  features: 1902
  classes: 3
  types: {paper: 3025, author: 5959, subject: 56, term: 1902}
  widths: {paper: 1902, author: 1902, subject: 1902}
  relations:
    paper paper_paper paper: 5343
    paper paper_author author: 9949
    paper paper_subject subject: 3025
    paper paper_term term: 255619
hgb_dblp:
  nodes: 26128
  edges: 119783
  undirected: true
  features: 4231
  classes: 4
  types: {author: 4057, paper: 14328, term: 7723, venue: 20}
  widths: {author: 334, paper: 4231, term: 50}
  relations:
    author author_paper paper: 19645
    paper paper_term term: 85810
    paper paper_venue venue: 14328
hgb_imdb:
  nodes: 21420
  edges: 43321
  undirected: true
  features: 3489
  classes: 5
  types: {movie: 4932, director: 2393, actor: 6124, keyword: 7971}
  widths: {movie: 3489, director: 3341, actor: 3341}
  relations:
    movie movie_director director: 4932
    movie movie_actor actor: 14779
    movie movie_keyword keyword: 23610
ogbn-arxiv:
  nodes: 169343
  edges: 1166243
  features: 128
  classes: 40
  split: [90941, 29799, 48603]
ogbn-products:
  nodes: 2449029
  edges: 61859140
  undirected: true
  features: 100
  classes: 47
  split: [196615, 39323, 2213091]
ogbn-mag:
  nodes: 1939743
  edges: 21111007
  undirected: true
  features: 128
  classes: 349
  split: [629571, 64879, 41939]
  types: {paper: 736389, author: 1134649, field_of_study: 59965, institution: 8740}
  relations:
    author affiliated_with institution: 1043998
    author writes paper: 7145660
    paper cites paper: 5416271
    paper has_topic field_of_study: 7505078
ogbn-papers100M:
  nodes: 111059956
  edges: 1615685872
  features: 128
  classes: 172
  split: [1207179, 125265, 214338]
