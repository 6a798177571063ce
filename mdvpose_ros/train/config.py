"""The description of a training run."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, model_validator

from mdvpose_ros.lift.weights import NetworkConfig
from mdvpose_ros.schema import FilePath, Schema
from mdvpose_ros.settings import Convention
from mdvpose_ros.train.filming import Sampling
from mdvpose_ros.train.losses import LossWeights


class Data(Schema):
    format: Literal["arrays", "bvh", "skipose", "h36m", "egobody", "keypoints"]
    path: FilePath = ""
    rate: float = Field(0, ge=0, le=1000)  # Hz, for files that do not state it
    unit: float = Field(1, gt=0)  # metres per unit of an array
    up: Literal["z", "y"] = "z"  # of arrays; BVH is y up
    validation: tuple[str, ...] = ()  # patterns of names to hold out of training
    test: tuple[str, ...] = ()  # likewise, besides the data set's own test split


class TrainConfig(Schema):
    data: Data
    network: NetworkConfig | None = None  # train this from scratch, or else fine-tune:
    weights: FilePath = ""  # the shipped ones if empty
    convention: Convention = "native"
    freeze: tuple[str, ...] = ()  # patterns of parameter names
    sampling: Sampling = Sampling()
    loss: LossWeights = LossWeights()
    seed: int = Field(0, ge=0)
    steps: int = Field(1000, ge=1)
    batch: int = Field(32, ge=1)  # groups of views in each process
    learning_rate: float = Field(3e-4, gt=0)  # AdamW
    muon_rate: float = Field(0, ge=0)  # if set, Muon trains the hidden matrices at this rate
    weight_decay: float = Field(0.01, ge=0)
    warm_up: int = Field(20, ge=1)  # steps
    cool_down: float = Field(0.6, gt=0, le=1)  # last share of the steps, falling linearly
    mixed_precision: bool = True  # bfloat16, where the hardware has it
    compile: bool = False  # torch.compile the streaming network
    checkpoint_every: int = Field(200, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> TrainConfig:
        if self.network and self.weights:
            raise ValueError("give `network` to start from scratch or `weights` to go on, not both")
        if self.sampling.queries and (self.loss.velocity or self.loss.reprojection):
            raise ValueError("the velocity and reprojection losses need `sampling.queries: 0`")
        if (self.loss.consistency or self.loss.consensus) and self.sampling.views < 2:
            raise ValueError("the consistency loss needs `sampling.views` of 2 or more")
        if self.loss.consensus and self.network:
            raise ValueError("the consensus loss needs trained `weights` to start from")
        if not any(weight for name, weight in self.loss if name != "single_view"):
            raise ValueError("every loss has a weight of zero")
        return self

    def overridden(self, data: str | None, weights: str | None) -> TrainConfig:
        """With the paths that the command line gives."""
        fields = self.model_dump()
        if data:
            fields["data"]["path"] = data
        if weights:
            fields |= {"weights": weights, "network": None}
        return self.parse(fields, "")
