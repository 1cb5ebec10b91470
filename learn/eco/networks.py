"""The policies' networks in torch, and their weights as the controller holds them."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from wattsplit.controller.eco.network import INPUTS, Policy, shape_of


class Towers(BaseFeaturesExtractor):
    """Two hidden layers for each scenario, or flat for all. The outputs of the other scenarios' towers are zero."""

    def __init__(self, observation_space: Any, layered: bool) -> None:
        count, units, _ = shape_of(layered)
        super().__init__(observation_space, count * units)
        self.layered, self.units = layered, units
        # Side by side in two matrices: at this size, that is quicker than sorting the rows by scenario.
        self.first, self.second = nn.Linear(INPUTS, count * units), nn.Linear(units, count * units)
        self.own: torch.Tensor
        self.register_buffer("own", torch.eye(count).repeat_interleave(units, dim=1))

    def forward(self, seen: torch.Tensor) -> torch.Tensor:
        hidden = self.first(seen[:, :INPUTS]).relu()
        if not self.layered:
            return self.second(hidden).relu()
        own = self.own[seen[:, INPUTS].long()]
        return self.second((hidden * own).view(len(seen), -1, self.units).sum(dim=1)).relu() * own


def policy_of(towers: Towers, head: nn.Linear) -> Policy:
    """`head` scores the actions from the towers' outputs."""
    parts = []
    with torch.no_grad():
        for start in range(0, towers.features_dim, towers.units):
            own = slice(start, start + towers.units)
            parts += [torch.column_stack([each.bias[own], each.weight[own]]) for each in (towers.first, towers.second)]
            parts.append(torch.column_stack([head.bias, head.weight[:, own]]))
        return Policy(towers.layered, np.concatenate([each.numpy().ravel() for each in parts]))
