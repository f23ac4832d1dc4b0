model.alpha: interval(0.3, 0.99)
model.operator: choice(ad, da, dad)
model.rounds: choice(10, 25, 50, 100)
