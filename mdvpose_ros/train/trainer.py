"""One training loop for both networks, on one process or under `torchrun`."""

from __future__ import annotations

import copy
import importlib
import os
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed
from tqdm import tqdm

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.devices import has_bfloat16
from mdvpose_ros.lift.streaming_network import StreamingNetwork
from mdvpose_ros.train import curves, datasets, metrics
from mdvpose_ros.train.config import TrainConfig
from mdvpose_ros.train.losses import total_loss


def train(config: TrainConfig, output: Path, device: torch.device) -> list[dict[str, float]]:
    """Train into the folder `output`, going on from its checkpoint. Returns the curves' rows."""
    if "LOCAL_RANK" not in os.environ:
        return Trainer(config, output, device).run()
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # The optimizers import this. If they are first, it keeps the process group alive past its end,
    # and the group's threads now and then abort the interpreter as it exits.
    importlib.import_module("torch._dynamo")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        rows = Trainer(config, output, device).run()
        distributed.barrier()  # until the first process has saved the weights
        return rows
    finally:
        distributed.destroy_process_group()


class Trainer:
    def __init__(self, config: TrainConfig, output: Path, device: torch.device) -> None:
        self.config, self.output, self.device = config, output, device
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.processes = distributed.get_world_size() if distributed.is_initialized() else 1
        torch.manual_seed(config.seed)
        if config.network:
            self.network = weights.build(config.network).to(device)
        else:
            self.network = weights.load(config.weights, config.convention).to(device)
        self.teacher = copy.deepcopy(self.network).eval() if config.loss.consensus else None
        self.source, self.validation = datasets.for_training(config, self.network)
        self.optimizers = _optimizers(self.network, config)
        self.rates = [optimizer.param_groups[0]["lr"] for optimizer in self.optimizers]
        self.step = 0
        self.rows: list[dict[str, float]] = []
        self._resume()
        if config.compile and isinstance(self.network, StreamingNetwork):
            self.network.lift = torch.compile(self.network.lift)  # type: ignore[method-assign]

    def run(self) -> list[dict[str, float]]:
        config = self.config
        if not self.step:
            self._checkpoint([])
        recent = []
        with tqdm(total=config.steps, initial=self.step, unit="step", disable=self.rank > 0) as bar:
            while self.step < config.steps:
                recent.append(self.learn())
                self.step += 1
                bar.set_postfix(loss=f"{recent[-1]['loss']:.4f}", refresh=False)
                bar.update()
                if self.step % config.checkpoint_every == 0 or self.step == config.steps:
                    self._checkpoint(recent)
                    recent = []
        return self.rows

    def learn(self) -> dict[str, float]:
        """One step. Gives the value of each loss."""
        config = self.config
        # Each step has its own generator, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([config.seed, self.rank, self.step])
        batch = self.source.sample(config.batch, rng)
        self.network.train()
        mixed = config.mixed_precision and has_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
            estimate = self.network(batch.sequences)
            with torch.no_grad():
                taught = self.teacher(batch.sequences) if self.teacher else None
        loss, terms = total_loss(estimate, batch, config.loss, rng, taught)
        loss.backward()
        gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
        if self.processes > 1:
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.processes
            distributed.all_reduce(flat)
            parts = flat.split([gradient.numel() for gradient in gradients])
            for gradient, part in zip(gradients, parts, strict=True):
                gradient.copy_(part.view_as(gradient))
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            raise InputError(f"step {self.step}: gradients are not finite; lower the learning rate")
        left = (1 - self.step / config.steps) / config.cool_down
        for optimizer, rate in zip(self.optimizers, self.rates, strict=True):
            optimizer.param_groups[0]["lr"] = rate * min(1, (self.step + 1) / config.warm_up, left)
            optimizer.step()
            optimizer.zero_grad()
        return {"loss": loss.item(), **terms}

    def _recipe(self) -> dict[str, Any]:
        """The run's description without this computer's paths, since weights get shared."""
        recipe = self.config.model_dump(mode="json", exclude={"data": {"path"}})
        return recipe | {"weights": Path(self.config.weights).name, "processes": self.processes}

    def _checkpoint(self, recent: list[dict[str, float]]) -> None:
        if self.rank:
            return
        row: dict[str, float] = {"step": self.step}
        for name in recent[0] if recent else ():
            row[name] = float(np.mean([terms[name] for terms in recent]))
        if self.validation:
            with torch.compiler.set_stance("force_eager"):
                row |= metrics.score(self.network, self.validation)
        self.rows.append(row)
        recipe = self._recipe()
        weights.save(self.network, self.output / "weights.safetensors", recipe | row)
        curves.write(self.rows, self.output)
        state = {
            "recipe": recipe,
            "rows": self.rows,
            "network": self.network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
        }
        with replacing(self.output / "checkpoint.pt") as temporary:
            torch.save(state, temporary)

    def _resume(self) -> None:
        path = self.output / "checkpoint.pt"
        found: list[Any] = [None]
        if not self.rank and path.exists():
            found = [torch.load(path, map_location="cpu", weights_only=True)]
        if self.processes > 1:  # other machines need not share the folder
            distributed.broadcast_object_list(found)
        if not (state := found[0]):
            return
        changed = [
            key for key, value in self._recipe().items() if state["recipe"].get(key) != value
        ]
        if set(changed) - {"steps", "checkpoint_every", "compile"}:
            raise InputError(f"{path} is of a run with other {changed}; choose another output")
        self.rows, self.step = state["rows"], state["rows"][-1]["step"]
        self.network.load_state_dict(state["network"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)


def _optimizers(network: torch.nn.Module, config: TrainConfig) -> list[torch.optim.Optimizer]:
    named = dict(network.named_parameters())
    for pattern in config.freeze:
        frozen = [parameter for name, parameter in named.items() if fnmatch(name, pattern)]
        if not frozen:
            raise InputError(f"freeze: no parameter's name matches {pattern!r}")
        for parameter in frozen:
            parameter.requires_grad_(False)
    hidden: list[torch.Tensor] = []
    rest: list[torch.Tensor] = []
    for name, parameter in named.items():
        matrix = parameter.ndim == 2 and min(parameter.shape) >= 64 and "head" not in name
        (hidden if matrix and config.muon_rate else rest).append(parameter)
    decay = config.weight_decay
    adam = torch.optim.AdamW(rest, config.learning_rate, (0.9, 0.98), weight_decay=decay)
    if not hidden:
        return [adam]
    if not hasattr(torch.optim, "Muon"):
        raise InputError(f"muon_rate needs torch 2.9 or later, not {torch.__version__}")
    return [adam, torch.optim.Muon(hidden, config.muon_rate, weight_decay=decay, momentum=0.9)]
