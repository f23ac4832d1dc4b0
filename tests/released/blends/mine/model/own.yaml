# @package _global_
model: {_target_: own.Own, name: own}
