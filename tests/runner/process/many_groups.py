"""For test_torchrun.py: jobs whose model outlives their group, as it does in an exception's traceback."""

import faulthandler

import torch

from farhop.runner.process.distributed import joined

for _ in range(60):
    faulthandler.dump_traceback_later(60, exit=True)  # A deadlock holds the GIL.
    with joined("cpu") as world:
        model = torch.nn.Linear(2, 1)
        averaged = world.averaging(model, model)
        averaged(torch.ones(2)).backward()
        world.max(1)
    del averaged
