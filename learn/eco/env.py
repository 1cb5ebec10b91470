"""Eco-driving as a Gymnasium vector environment, over the compiled loop with its shield and energy manager."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wattsplit.controller.eco.features import LIMIT
from wattsplit.controller.eco.network import INPUTS, OUTPUTS, Policy
from wattsplit.learn.eco.reward import Before
from wattsplit.sim.eco.cost import TIME_G_PER_S, Cost
from wattsplit.sim.eco.fleet import Fleet, choose
from wattsplit.sim.eco.scenarios import Episodes

# Beyond any seed that a user can give to the traffic.
EPISODE_NUMBERS = (3 << 30, 1 << 32)
# The signal reward shows the way to gliding, which no single step finds. Then it fades, as it is not the aim itself.
SIGNAL_G, FIRST_SIGNAL_G, FADING_SHARE = 0.01, 0.06, 0.6


class EcoDriving(VectorEnv):
    """A step is one decision. An observation has the FEATURES and then the scenario's number.

    With `layered`, the imitation policy bounds the acceleration behind a vehicle. An episode is only ever cut short.
    `steps` is the length of the training, over which `fading` falls from 1 to 0.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self, episodes: Episodes, num_envs: int, layered: bool, steps: int = 0, time_g_per_s: float = TIME_G_PER_S
    ) -> None:
        self._calls, self._fading_calls = 0, FADING_SHARE * steps / num_envs
        self.num_envs, self.fleet = num_envs, Fleet(episodes, Policy(layered, np.zeros(0)), outside=True)
        self.cost = Cost(self.fleet.parameters, time_g_per_s)
        self.single_observation_space = spaces.Box(-LIMIT, LIMIT, (INPUTS + 1,), np.float32)
        self.single_action_space = spaces.Discrete(OUTPUTS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def fading(self) -> float:
        return 1 - self._calls / self._fading_calls if self._calls < self._fading_calls else 0.0

    def _seen(self) -> np.ndarray:
        memories = self.fleet.controllers["strategy"]
        return np.column_stack([memories["x"], memories["scenario"].astype(np.float32)])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.fleet.start(self.np_random.integers(*EPISODE_NUMBERS, self.num_envs))
        self.fleet.run(1)
        return self._seen(), {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        fleet = self.fleet
        before = Before(self.cost, fleet.states)
        choose(fleet.controllers, actions)
        fleet.run(fleet.decision_steps)
        rewards = before.reward(fleet.states, fleet.controllers["strategy"], SIGNAL_G + FIRST_SIGNAL_G * self.fading)
        cut, info, self._calls = ~fleet.driving, {}, self._calls + 1
        if cut.any():
            info = {"final_obs": self._seen(), "_final_obs": cut}
            fleet.restart(cut, self.np_random.integers(*EPISODE_NUMBERS, cut.sum()))
        return self._seen(), rewards, np.zeros_like(cut), cut, info
