"""A trial on its schedule, on one CPU core and on a GPU, in wall seconds with sampling and the truth included.

OMP_NUM_THREADS=1 python benchmarks/device.py [LOG2_N ...]
"""

import sys
import time

import torch
from scale import MDP, train

import simulate

if __name__ == "__main__":
    train("dapi", 256, device="cuda")
    train("dapi", 256)
    MDP.quadrature(2)
    print(torch.cuda.get_device_name(), "and torch", torch.__version__)
    for power in map(int, sys.argv[1:] or (10, 14, 17, 20)):
        for algorithm in ("dfqi", "dapi"):
            cells = []
            for device in ("cpu", "cuda"):
                start = time.perf_counter()
                estimate = train(algorithm, 2**power, device=device)
                residual = simulate.measure(MDP, estimate)["residual_squared"].value.max()
                cells.append(f"{device} {time.perf_counter() - start:.2f} s, residual {residual:.2e}")
            print(f"{algorithm}, n = 2^{power}: " + "; ".join(cells), flush=True)
