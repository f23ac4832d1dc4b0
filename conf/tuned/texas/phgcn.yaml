# @package _global_
# The three WebKB graphs share one setting
defaults:
  - /tuned/cornell/phgcn@_global_
