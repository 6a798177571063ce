"""What both lifting networks give."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor


class Estimate(NamedTuple):
    """Poses of a body of standard height. The view frame is `look_at(centre)`."""

    shape: Tensor  # (..., 17, 3) metres around the joints' mean, in the view frame
    sigma: Tensor  # (..., 17, 2) metres, across and along the line of sight
    centre: Tensor  # (..., 3) the joints' mean in the optical frame
    centre_sigma: Tensor  # (..., 2) metres across the line of sight; share of the range along it

    def packed(self) -> Tensor:
        """(..., 90), to leave a device in one piece. `Lifted.unpacked` undoes it."""
        joints = [self.shape.flatten(-2), self.sigma.flatten(-2)]
        return torch.cat([*joints, self.centre, self.centre_sigma], -1)
