# Your own nodes and edges: CSV, Parquet, Excel, GraphML, GML, GEXF, Matrix Market, MATLAB or NumPy files
_target_: farhop.data.loaders.table.Tables
name: table
nodes: null # a file, or several as {users: users.csv, products: products.csv}
edges: null
graph: null # one file that holds both
features: null # a further table, a .npy, .npz or .json file, or structural
# Several types of node
link_by: null # columns whose values become nodes: [director, actor_1], or by type as {person: [director, actor_1]}
node_type: null # the one to classify; null takes the one with labels
end_types: null # of the source and the target; null takes them from the columns' names
tables: null # one table's own settings, as {purchases: {weight: amount}}
fill: # the features of types that have none
  method: neighbours # or ids, complex, transe
  folder: null
# Columns. null takes the obvious one
label: null
id: null # row numbers the rows from 0
source: null
target: null
feature_id: null
split_column: null # none draws a split although the table has one
time: null # the nodes' dates, for split=time
# The edge table's other columns
weight: auto # takes a column named weight; null takes none
edge_values: [] # numbers to summarise for each node
edge_type: null
edge_time: null
# Columns to leave out, to keep although they give the label away, and whose kind is not what it seems
ignore: []
keep: []
numbers: []
categories: []
texts: []
vectors: []
text_model: null # a sentence-transformers model in place of TF-IDF
max_columns: auto # of words, categories and sparse files together; null never compresses them
scale_features: true # false leaves vectors and feature files as they are
feature_rows: auto # or table, id
target_kind: auto # or classes, number
unlabelled: auto # labels that mark a node to predict, besides an empty one
label_separator: auto # or none, comma, or a character
label_spelling: refuse # or merge, keep
directed: auto # or true, false
unknown_nodes: refuse # or add, drop
check_graph: true # stop if the graph that was built looks wrong
# The edges' shape
edge_format: auto # or matrix, adjlist
ends: auto # or ids, rows of the node table
shift: 0 # added to each end
adjacency: null # its variable in a .mat file
# How the files are written
header: auto # of the node table. With false, columns are numbered from 1
edge_header: auto
node_sheet: null
edge_sheet: null
feature_sheet: null
separator: null # or tab, space, comma, or a character
decimal: auto # or point, comma
encoding: utf-8
node_encoding: null # where one file has another
edge_encoding: null
feature_encoding: null
