trick.correct_smooth.scale: choice(auto, 0, 1)
trick.correct_smooth.correct_alpha: interval(0.3, 0.99)
trick.correct_smooth.smooth_alpha: interval(0.1, 0.95)
trick.correct_smooth.smooth_operator: choice(dad, da, ad)
