"""Time ratecheck's DFQI against other FQI libraries, to each library's own best error. Run by `make bench`.

Times are CPU seconds on one thread, and errors are squared distances to Q*; both are means over five data sets.
The peers' results are kept in the work folder, so a second run times only ratecheck.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import simulate

SEEDS = 5
# ratecheck's own tuning, from the quickest. A horizon is 1 / (1 - discount) iterations.
TOLERANCES = (10, 3, 1, 0.3, 0.1, 0.05, 0.02, 0.005, 0.001)
HORIZONS = 8
PEERS = ("mushroom-network", "mushroom-trees", "d3rlpy-nfq", "d3rlpy-dqn")


class Case(NamedTuple):
    n: int
    discount: float
    dim: int

    @property
    def name(self) -> str:
        return f"n{self.n}-discount{self.discount}-dim{self.dim}"

    @property
    def network(self) -> dict[str, int]:
        return {"width": 24, "depth": 3} if self.n > 16384 else {"width": 16, "depth": 2}

    def problem(self) -> tuple[list[simulate.Transitions], np.ndarray, np.ndarray]:
        """The data sets, test states and Q* there."""
        mdp = simulate.HolderMDP(self.dim, 1.0, self.discount)
        test_states = np.random.default_rng(0).random((8192, self.dim))
        return [mdp.sample(self.n, seed) for seed in range(SEEDS)], test_states, mdp.optimal_q(test_states)


def result_path(case: Case, peer: str, work: Path) -> Path:
    return work / f"{case.name}-{peer}.json"


def peer_result(case: Case, peer: str, work: Path) -> dict:
    return json.loads(result_path(case, peer, work).read_text())


def has_result(case: Case, peer: str, options: argparse.Namespace) -> bool:
    stored = result_path(case, peer, options.work).exists()
    return stored and peer_result(case, peer, options.work)["budget"] >= options.seconds


def run_peers(case: Case, options: argparse.Namespace) -> None:
    missing = [peer for peer in options.peers if not has_result(case, peer, options)]
    if not missing:
        return
    batches, test_states, test_q = case.problem()
    centre = np.mean([batch.rewards.mean() for batch in batches])

    def standard(states: np.ndarray) -> np.ndarray:
        return ((states - 0.5) * math.sqrt(12)).astype(np.float32)

    path = options.work / f"{case.name}.npz"
    np.savez(
        path,
        paths=[standard(np.vstack([batch.states, batch.next_states[-1]])) for batch in batches],
        actions=[batch.actions for batch in batches],
        rewards=[batch.rewards - centre for batch in batches],
        test_states=standard(test_states),
        test_q=test_q - centre / (1 - case.discount),
        discount=case.discount,
        **case.network,
    )
    for peer in missing:
        worker, out = Path(__file__).with_name("worker.py"), result_path(case, peer, options.work)
        command = [options.python, worker, peer, path, str(options.seconds), out]
        done = subprocess.run(
            command, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{peer} failed on {case.name}:\n{done.stderr[-2000:]}")
        print(case.name, peer, "done", file=sys.stderr, flush=True)
    path.unlink()


def our_results(case: Case, goal: float) -> list[tuple[float, float]]:
    """(seconds, error) for each tolerance until `goal` is reached, on the peers' data and network size.

    As for the peers, the error is that of the best checkpoint. Unlike theirs, the time is that of the whole fit.
    """
    batches, test_states, test_q = case.problem()
    checkpoints = [math.ceil(horizons / (1 - case.discount)) for horizons in range(1, HORIZONS + 1)]
    results = []
    for tolerance in TOLERANCES:
        seconds, errors = [], []
        for seed, batch in enumerate(batches):
            start = time.process_time()
            found = simulate.dfqi(
                batch,
                case.discount,
                iterations=checkpoints[-1],
                tolerance=tolerance,
                seed=seed,
                **case.network,
            )
            seconds.append(time.process_time() - start)
            errors.append([np.mean((found.history[j - 1].q(test_states) - test_q) ** 2) for j in checkpoints])
        results.append((np.mean(seconds), np.mean(errors, axis=0).min()))
        print(
            case.name, f"tolerance {tolerance}: {results[-1][0]:.3f} s, {results[-1][1]:.2e}", file=sys.stderr
        )
        if results[-1][1] <= goal:
            break
    return results


def speed_ratio(theirs: dict, ours: list[tuple[float, float]]) -> float:
    """0 where ratecheck does not reach the peer's error."""
    return theirs["seconds"] / min((s for s, error in ours if error <= theirs["error"]), default=math.inf)


def cell(theirs: dict, ours: list[tuple[float, float]]) -> str:
    ratio, lowest = speed_ratio(theirs, ours), min(error for _, error in ours)
    ending = f"**{ratio:.{int(ratio < 10)}f}x**" if ratio else f"**lost** ({lowest:.2e})"
    return f"{theirs['error']:.2e}, {theirs['seconds']:.1f} of {theirs['budget']:g} s: {ending}"


def print_table(cases: list[Case], peers: list[str], work: Path) -> None:
    simulate.dfqi(simulate.HolderMDP().sample(256, 0), 0.7)  # Loads the code.
    print("| n | discount | dim | " + " | ".join(peers) + " |\n" + "|---" * (3 + len(peers)) + "|")
    ratios = defaultdict(list)
    for case in sorted(cases):
        theirs = {peer: peer_result(case, peer, work) for peer in peers}
        ours = our_results(case, goal=min(result["error"] for result in theirs.values()))
        cells = [*map(str, case), *(cell(result, ours) for result in theirs.values())]
        print("| " + " | ".join(cells) + " |", flush=True)
        if case.n >= 16384:
            for peer, result in theirs.items():
                ratios[peer].append(speed_ratio(result, ours))
    neural = [found for peer, found in ratios.items() if peer != "mushroom-trees"]
    ratios["the nearest neural peer in each case"] = [min(row) for row in zip(*neural, strict=True)]
    for name, found in ratios.items():
        if reached := [ratio for ratio in found if ratio]:
            print(
                f"n >= 16384, against {name}: geometric mean {statistics.geometric_mean(reached):.0f}x, least "
                f"{min(reached):.1f}x; its error not reached in {len(found) - len(reached)} of {len(found)} cases"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of the peers' environment")
    parser.add_argument("--work", type=Path, default=Path("reports/peers"))
    parser.add_argument("--seconds", type=float, default=60, help="the longest fit of a peer")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[16384, 262144, 1024])
    parser.add_argument("--discounts", type=float, nargs="+", default=[0.7, 0.95])
    parser.add_argument("--dims", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    cases = [Case(*values) for values in itertools.product(options.sizes, options.discounts, options.dims)]
    options.work.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda case: run_peers(case, options), cases))
    print_table(cases, options.peers, options.work)


if __name__ == "__main__":
    main()
