# @package _global_
# tuned/<dataset>/<model>.yaml in your --config-dir applies whenever that pair is chosen, and '~tuned' leaves it out.
# farhop ships none, so that no model has a head start. Hydra accepts '~tuned' only if this group exists.
