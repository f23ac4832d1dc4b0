# GPT-GNN: generate each target's attributes and masked edges (the default of task=pretrain)
_target_: farhop.runner.pretraining.generative.Generative
name: gpt_gnn
attribute_weight: 0.5 # 1 generates only attributes, and 0 only edges
mask_rate: 0.5
hide_edges: true
separation: true
order: released # or paper
attributes: vector # or text
distance: cosine # or l2
negatives: 255
queue: 256
temperature: 0.1
dropout: 0.2
word_vectors: null # a word2vec or GloVe text file, kept frozen; null learns them
word_width: 128
min_word_count: 5
max_words: 32
