# @package _global_
# The three WebKB graphs share one setting
defaults:
  - /tuned/cornell/gat_eda@_global_
