"""One of two processes that train on half of problem.pt each, over gloo on the loopback interface."""

import os
import sys
from pathlib import Path

import torch

os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
rank = int(sys.argv[1])
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", init_method=Path("store").resolve().as_uri(), rank=rank, world_size=2)

network, inputs, targets = torch.load("problem.pt", weights_only=False)
network.params.data += rank  # The wrapper must replace these with the first rank's.
wrapped = torch.nn.parallel.DistributedDataParallel(network)
optimizer = torch.optim.SGD(wrapped.parameters(), lr=0.1)
for _ in range(10):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(wrapped(inputs[rank::2]), targets[rank::2]).backward()
    optimizer.step()
torch.save(network.params.detach(), f"rank-{rank}.pt")
torch.distributed.destroy_process_group()
