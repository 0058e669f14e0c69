"""The optimiser, schedule and checkpoints that both nets share."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PRECISION = (
    torch.bfloat16 if DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported() else torch.float32
)

Losses = dict[str, Tensor]
"""`loss` is minimised, and the other entries are only logged."""

_WARM_UP_STEPS = 100
_DECAY_FROM = 0.3
_LOG_EVERY_S = 30


def arguments(description: str | None, batch: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="+", help="folders that pack wrote")
    parser.add_argument("--checkpoint", type=Path, required=True, help="resumed if it exists")
    parser.add_argument("--start-from", type=Path, help="a checkpoint whose weights begin a new schedule")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=int, help="length of the schedule")
    length.add_argument("--seconds", type=float, help="length of the schedule, in training time")
    parser.add_argument(
        "--pause-after", type=float, default=np.inf, help="save and exit after so many seconds"
    )
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def packed(folders: list[Path], pattern: str) -> list[Path]:
    return [path for folder in folders for path in folder.glob(f"{pattern}-*.npz")]


def mixed_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == PRECISION)


class Muon:
    """Momentum whose update of each matrix is orthogonalised, and scaled to the size of Adam's."""

    def __init__(self, matrices: list[nn.Parameter], decay: float) -> None:
        self._decay = decay
        self._groups: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self._groups[matrix.shape].append(matrix)
        self.momenta = [
            torch.zeros(len(group), *shape, device=DEVICE) for shape, group in self._groups.items()
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group, momentum in zip(self._groups.values(), self.momenta, strict=True):
            gradient = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
            momentum.lerp_(gradient, 0.05)
            update = self._orthogonal(gradient.lerp_(momentum, 0.95).flatten(2))
            size = 0.2 * max(update.shape[1:]) ** 0.5
            torch._foreach_mul_(group, 1 - rate * self._decay)
            torch._foreach_add_(group, list(update.reshape(momentum.shape)), alpha=-rate * size)

    @staticmethod
    def _orthogonal(matrices: Tensor) -> Tensor:
        tall = matrices.shape[1] > matrices.shape[2]
        x = matrices.mT if tall else matrices
        x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
        x = x.to(PRECISION)
        for _ in range(5):  # Newton-Schulz
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
        return (x.mT if tall else x).float()


class Trainer:
    """Holds a net's training state. The rate is flat at first, and then falls linearly to zero."""

    def __init__(
        self, make: Callable[[], nn.Module], args: argparse.Namespace, rate: float, decay: float
    ) -> None:
        self._born = time.monotonic()
        self._args, self._rate = args, rate
        torch.manual_seed(args.seed)
        self.net = make().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        matrices, others = [], []
        for name, parameter in self.net.named_parameters():
            dense = parameter.ndim > 1 and parameter.shape[1] > 1 and not name.startswith("heads")
            (matrices if dense else others).append(parameter)
        self._muon = Muon(matrices, decay)
        self._adam = torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=0.01, fused=True)
        self.steps, self._seconds = 0, 0.0
        if args.checkpoint.exists():
            state = torch.load(args.checkpoint, map_location=DEVICE)
            self.net.load_state_dict(state["net"])
            self.steps, self._seconds = state["steps"], state["seconds"]
            if "adam" in state:  # A checkpoint may be stripped of its momenta, to make it smaller.
                self._adam.load_state_dict(state["adam"])
                self._muon.momenta = state["muon"]
        elif args.start_from:
            self.net.load_state_dict(torch.load(args.start_from, map_location=DEVICE)["net"])
        self.seed: int = args.seed * 1_000_000 + self.steps
        torch.manual_seed(self.seed)

    @property
    def progress(self) -> float:
        return float(
            self.steps / self._args.steps if self._args.steps else self._seconds / self._args.seconds
        )

    def run(self, losses: Callable[[], Losses], validate: Callable[[], Losses] = dict) -> None:
        logged = time.monotonic()
        while self.progress < 1 and time.monotonic() - self._born < self._args.pause_after:
            began = time.monotonic()
            values = losses()
            self._descend(values["loss"])
            self.steps += 1
            self._seconds += min(time.monotonic() - began, 1)  # A longer step was compiling.
            if time.monotonic() - logged > _LOG_EVERY_S:
                self._save(values | validate())
                logged = time.monotonic()
        self._save(validate())

    def _descend(self, loss: Tensor) -> None:
        rate = self._rate * min((self.steps + 1) / _WARM_UP_STEPS, 1, (1 - self.progress) / (1 - _DECAY_FROM))
        self.net.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._muon.step(rate)

    def _save(self, figures: Losses) -> None:
        text = " ".join(f"{name} {value.item():.4f}" for name, value in figures.items())
        print(f"{type(self.net).__name__} step {self.steps} {self._seconds:.0f} s {text}", flush=True)
        state = {"net": self.net.state_dict(), "adam": self._adam.state_dict(), "muon": self._muon.momenta}
        partial = self._args.checkpoint.with_suffix(".partial")
        torch.save({**state, "steps": self.steps, "seconds": self._seconds}, partial)
        partial.replace(self._args.checkpoint)
