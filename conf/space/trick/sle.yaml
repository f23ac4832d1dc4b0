trick.sle.stages: range(2, 5)
trick.sle.threshold: interval(0.4, 0.999)
