trick.distill.weight: interval(0.1, 0.99)
trick.distill.temperature: tag(log, interval(0.5, 4))
