"""Tune and time one peer library on one problem. Runs in the peers' environment, without ratecheck.

Every choice favours the peer: it is tuned on the true error, stopped at its best checkpoint, given standardised
states and centred rewards, and not charged for imports, data conversion or checkpoints.

    python worker.py PEER PROBLEM.npz SECONDS OUT.json
"""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

Problem = dict[str, Any]
Config = dict[str, float]


class Finished(Exception):
    pass


class Curve:
    """(step, CPU seconds, error) at geometrically spaced steps. Ends the fit by raising `Finished`."""

    def __init__(self, problem: Problem, budget: float, last_step: int | None) -> None:
        self.problem, self.budget, self.last_step = problem, budget, last_step
        self.points: list[tuple[int, float, float]] = []
        self.start()

    def start(self) -> None:
        self.origin = time.process_time()

    def record(self, step: int, q: Callable[[np.ndarray], np.ndarray]) -> None:
        seconds = time.process_time() - self.origin
        if self.points and step < 1.12 * self.points[-1][0]:
            return
        error = float(np.mean((q(self.problem["test_states"]) - self.problem["test_q"]) ** 2))
        self.points.append((step, seconds, error))
        self.origin = time.process_time() - seconds
        if self.last_step is None:
            # An error that has not improved for three quarters of the run has passed its best.
            stalled = seconds > max(2, 4 * best_point(self.points)[1])
            done = stalled or 1.12 * seconds > self.budget
        else:
            done = step >= self.last_step
        if done:
            raise Finished


def best_point(points: Any) -> Any:
    """The first checkpoint within 5% of the lowest error."""
    lowest = min(point[2] for point in points)
    return next(point for point in points if point[2] <= 1.05 * lowest)


class Network(nn.Module):
    def __init__(
        self, input_shape: tuple[int], output_shape: tuple[int], width: int, depth: int, **_: Any
    ) -> None:
        super().__init__()
        sizes = [input_shape[0], *[width] * depth]
        hidden = [part for a, b in zip(sizes, sizes[1:]) for part in (nn.Linear(a, b), nn.ReLU())]  # noqa: B905, RUF007
        self.layers = nn.Sequential(*hidden, nn.Linear(width, output_shape[0]))

    def forward(self, state: torch.Tensor, action: torch.Tensor | None = None) -> torch.Tensor:
        q = self.layers(state.float())
        return q if action is None else q.gather(1, action.long())[:, 0]


def mushroom(problem: Problem, seed: int, curve: Curve, approximator: type, params: dict, fit: dict) -> None:
    from mushroom_rl.algorithms.value import FQI
    from mushroom_rl.core import MDPInfo
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils import spaces

    path, actions, rewards = (problem[name][seed] for name in ("paths", "actions", "rewards"))
    dim = path.shape[1]
    info = MDPInfo(spaces.Box(-2, 2, (dim,)), spaces.Discrete(2), float(problem["discount"]), math.inf)
    params = {"input_shape": (dim,), "n_actions": 2, **params}
    agent = FQI(info, EpsGreedy(0.0), approximator, 10**9, params, fit, quiet=True)
    library_fit, fits = agent.approximator.fit, 0

    def fit_and_record(*args: Any, **kwargs: Any) -> None:
        nonlocal fits
        if not fits:
            curve.start()
        library_fit(*args, **kwargs)
        fits += 1
        curve.record(fits, agent.approximator.predict)

    agent.approximator.fit = fit_and_record
    agent.fit(
        [(path[i], actions[i : i + 1], rewards[i], path[i + 1], False, False) for i in range(len(actions))]
    )


def mushroom_network(problem: Problem, seed: int, config: Config, curve: Curve) -> None:
    from mushroom_rl.approximators.parametric import TorchApproximator

    n = problem["actions"].shape[1]
    batch = round(config["batch"] * max(1, math.sqrt(n / 16384)))  # Larger batches cost it less for each row.
    params = {
        "network": Network,
        "output_shape": (2,),
        "optimizer": {"class": torch.optim.Adam, "params": {"lr": config["rate"]}},
        "loss": nn.functional.mse_loss,
        "batch_size": batch,
        "width": int(problem["width"]),
        "depth": int(problem["depth"]),
    }
    epochs = math.ceil(config["steps"] * batch / n)
    mushroom(problem, seed, curve, TorchApproximator, params, {"n_epochs": epochs})


def mushroom_trees(problem: Problem, seed: int, config: Config, curve: Curve) -> None:
    from sklearn.ensemble import ExtraTreesRegressor

    states, rewards = problem["paths"][seed][1:], problem["rewards"][seed]
    leaf = max(1, round(config["leaf"] * math.sqrt(len(states)) / states.shape[1]))
    params = {"min_samples_leaf": leaf, "random_state": seed}
    start = time.process_time()
    ExtraTreesRegressor(2, **params).fit(states, rewards).predict(states)
    tree_seconds = (time.process_time() - start) / 2
    # Fewer than 20 trees where the budget would otherwise end the fit before five horizons of iterations.
    affordable = int(curve.budget * (1 - problem["discount"]) / (5 * tree_seconds))
    params["n_estimators"] = min(20, max(1, affordable))
    mushroom(problem, seed, curve, ExtraTreesRegressor, params, {})


def d3rlpy_fit(name: str, problem: Problem, seed: int, config: Config, curve: Curve) -> None:
    import d3rlpy

    d3rlpy.seed(seed)
    path, actions, rewards = (problem[key][seed] for key in ("paths", "actions", "rewards"))
    last = np.arange(len(path)) == len(actions)
    dataset = d3rlpy.dataset.MDPDataset(
        path, np.append(actions, 0), np.append(rewards, 0), 0 * last, timeouts=last
    )
    common = {
        # Its time per step grows with the batch, which it draws row by row.
        "batch_size": config["batch"] // 4,
        "learning_rate": config["rate"],
        "gamma": float(problem["discount"]),
        "encoder_factory": d3rlpy.models.VectorEncoderFactory(
            [int(problem["width"])] * int(problem["depth"])
        ),
    }
    if name == "nfq":
        learner = d3rlpy.algos.NFQConfig(**common).create()
    else:
        learner = d3rlpy.algos.DQNConfig(target_update_interval=config["steps"], **common).create()

    def q(states: np.ndarray) -> np.ndarray:
        return np.stack([learner.predict_value(states, np.full(len(states), a)) for a in (0, 1)], axis=1)

    def record(_: Any, epoch: int, step: int) -> None:
        if step == 1:
            curve.start()
        elif step >= 20:
            curve.record(step, q)

    quiet = d3rlpy.logging.NoopAdapterFactory()
    learner.fit(dataset, 10**8, 10**8, logger_adapter=quiet, show_progress=False, callback=record)


NETWORK_CONFIGS = [
    {"rate": 1e-2, "batch": 1024, "steps": 16},
    {"rate": 3e-3, "batch": 1024, "steps": 64},
    {"rate": 1e-3, "batch": 512, "steps": 64},
]
PEERS = {
    "mushroom-network": (mushroom_network, NETWORK_CONFIGS),
    "mushroom-trees": (mushroom_trees, [{"leaf": leaf} for leaf in (0.01, 0.03, 0.1, 0.3)]),
    "d3rlpy-nfq": (lambda *args: d3rlpy_fit("nfq", *args), NETWORK_CONFIGS),
    "d3rlpy-dqn": (lambda *args: d3rlpy_fit("dqn", *args), NETWORK_CONFIGS),
}


def main(peer: str, problem_path: str, seconds: str, out: str) -> None:
    torch.set_num_threads(1)
    problem = dict(np.load(problem_path))
    fit, configs = PEERS[peer]

    def run(seed: int, config: Config, last_step: int | None = None) -> list[tuple[int, float, float]]:
        torch.manual_seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (MushroomRL shuffles with the global generator)
        curve = Curve(problem, float(seconds), last_step)
        try:
            fit(problem, seed, config, curve)
        except Finished:
            return curve.points
        raise RuntimeError("the fit ended before its curve did")

    first, config = min(((run(0, c), c) for c in configs), key=lambda tried: best_point(tried[0])[2])
    first = [point for point in first if point[0] <= 2 * best_point(first)[0]]
    curves = [first, *(run(seed, config, first[-1][0]) for seed in range(1, len(problem["paths"])))]
    mean_curve = np.mean(curves, axis=0).tolist()
    step, mean_seconds, error = best_point(mean_curve)
    result = {
        "config": config,
        "step": step,
        "seconds": mean_seconds,
        "error": error,
        "budget": float(seconds),
        "curve": mean_curve,
    }
    Path(out).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
