trick.scr.weight: tag(log, interval(0.05, 2))
trick.scr.temperature: interval(0.1, 1)
trick.scr.threshold: interval(0.5, 0.95)
trick.scr.final_threshold: interval(0.2, 0.5)
