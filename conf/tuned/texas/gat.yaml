# @package _global_
# The three WebKB graphs share one setting
defaults:
  - /tuned/cornell/gat@_global_
