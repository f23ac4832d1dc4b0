trick.rlu.stages: range(2, 5)
trick.rlu.threshold: interval(0.4, 0.99)
trick.rlu.temperature: interval(0.1, 1)
trick.rlu.weight: tag(log, interval(0.03, 3))
