"""The terms of equation 32. Each takes motions by step and episode, and a mask of the steps that count."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from wattsplit.controller.following import Calibration
from wattsplit.controller.following.policy import Spacing
from wattsplit.learn.following.differentiable import Motion, typical_gap_m
from wattsplit.learn.following.episodes import STEP_S

CRITIC_INPUTS, POSTERIOR_INPUTS = 8, 10
_CONTROL_WEIGHT = 10.0  # R of equation 29
_STATE_WEIGHTS = (0.05, 1.0, 1.0, 1.0)  # Q, for gap error, speed error, acceleration and jerk; the paper gives none
_LEAST_GAP_M, _COMFORT_MPS2 = 1.5, 3.0
_VIOLATION_WEIGHT = 100.0


@dataclass(frozen=True)
class Weights:
    """The paper gives none of them."""

    task: float = 1.0
    critic: float = 0.1
    information: float = 0.02
    entropy: float = 0.002
    comfort: float = 0.005


def mean_over(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum()


def task_cost(driven: Motion, recorded: Motion, mask: Tensor, scale_m: float) -> Tensor:
    """Minus the task reward of equation 22, which the paper leaves open. Ours is to keep the driver's own gap."""
    return mean_over(((driven.gap_m - recorded.gap_m) / scale_m) ** 2, mask)


def comfort_cost(motion: Motion, style: Tensor, spacing: Spacing, mask: Tensor) -> Tensor:
    """Equations 26 to 30 over the episode, with the constraints of equation 31 as penalties.

    The conservative style weighs it three times as much as the aggressive one.
    """
    gap_error_m = motion.gap_m - typical_gap_m(spacing, motion.speed_mps) * style[:, 0].detach().exp()
    jerk_mps3 = motion.accel_mps2.diff(dim=0, prepend=motion.accel_mps2[:1]) / STEP_S
    state = (gap_error_m, motion.lead_speed_mps - motion.speed_mps, motion.accel_mps2, jerk_mps3)
    cost = _CONTROL_WEIGHT * motion.accel_mps2**2
    for weight, each in zip(_STATE_WEIGHTS, state, strict=True):
        cost = cost + weight * each**2
    for excess in (
        _LEAST_GAP_M - motion.gap_m,
        motion.gap_m - Calibration.max_gap_m,
        motion.accel_mps2.abs() - _COMFORT_MPS2,
        jerk_mps3.abs() - Calibration.max_jerk_mps3,
    ):
        cost = cost + _VIOLATION_WEIGHT * excess.relu() ** 2
    return mean_over(cost * (1 + 0.5 * style[:, 2]), mask)


def state_actions(motion: Motion, spacing: Spacing) -> Tensor:
    """Each state with the acceleration that followed it."""
    gap_m, opening_mps = motion.gap_m.clamp(min=0.5), motion.lead_speed_mps - motion.speed_mps
    ratio = (gap_m / typical_gap_m(spacing, motion.speed_mps)).log()
    state = [motion.speed_mps / 10, 2 * ratio, opening_mps, 5 * opening_mps / gap_m]
    return torch.stack([*(each[:-1] for each in state), 2 * motion.accel_mps2[1:]], dim=2)


def critic_inputs(motion: Motion, style: Tensor, spacing: Spacing) -> Tensor:
    seen = state_actions(motion, spacing)
    return torch.cat([seen, style.detach().expand(len(seen), -1, -1)], dim=2)


def critic_loss(critic: nn.Module, recorded: Tensor, driven: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 24, held to a slope of one by a gradient penalty; and the estimate of the Wasserstein distance."""
    between = torch.lerp(recorded, driven, torch.rand(len(recorded), 1)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    distance = critic(recorded).mean() - critic(driven).mean()
    return 10 * ((slope.norm(dim=1) - 1).relu() ** 2).mean() - distance, distance


def information_loss(posterior: nn.Module, motion: Motion, style: Tensor, spacing: Spacing, mask: Tensor) -> Tensor:
    """Minus the bound of equation 20, but for a constant: how badly the style is recovered from the driving."""
    seen, weights = state_actions(motion, spacing), (mask[1:] / mask[1:].sum(dim=0))[:, :, None]
    mean = (seen * weights).sum(dim=0)
    spread = (((seen - mean) ** 2 * weights).sum(dim=0) + 1e-4).sqrt()
    guess = posterior(torch.cat([mean, spread], dim=1))
    gaussian = 0.5 * (((guess[:, :2] - style[:, :2]) / 0.3) ** 2).sum(dim=1).mean()
    return gaussian + nn.functional.binary_cross_entropy_with_logits(guess[:, 2], (style[:, 2] + 1) / 2)
