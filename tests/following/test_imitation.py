"""Training, term by term and from end to end."""

from dataclasses import replace

import numpy as np
import pytest
from following_support import crowd, frame, generated, saved
from support import cli, cli_json

from wattsplit.controller.following import load_following
from wattsplit.controller.following.policy import Spacing, policy_block
from wattsplit.learn.following.closed_loop import Course
from wattsplit.learn.following.episodes import signals_of
from wattsplit.learn.following.judge import judge
from wattsplit.learn.following.pairs import read_pairs
from wattsplit.learn.following.split import hold_out
from wattsplit.learn.following.styles import Histories, cluster, read_styles
from wattsplit.learn.following.training import train_following

pytestmark = pytest.mark.rl
SPACING = Spacing(3.0, 1.3, 11.0, 40.0)


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def steady(torch, gap_m, accel_mps2=0.0):
    from wattsplit.learn.following.differentiable import Motion

    return Motion(*(torch.full((20, 2), float(each)) for each in (gap_m, 10, accel_mps2, 10)))


def test_training_rolls_out_the_policy_that_the_controller_runs(torch):
    from wattsplit.learn.following.differentiable import roll_out
    from wattsplit.learn.following.imitate import as_model, perceptron

    network, pair, style = perceptron([9, 8, 4], bounded=True), generated(3), (-0.3, 0.5, 1.0)
    values = {"style": dict(zip(("spacing", "response", "caution"), style, strict=True))}
    driven = Course([pair]).drive(policy_block(as_model(network), SPACING), values, 1e3)
    signals = torch.tensor(signals_of(pair)[:, 199:, None], dtype=torch.float32)
    signals[2, 0] = (driven.speed_mps[200] - driven.speed_mps[199]) * 10
    motion = roll_out(network, SPACING, signals, torch.tensor([style]), torch.zeros(400, 1), 0.1)
    assert motion.gap_m[:, 0].tolist() == pytest.approx(driven.gap_m[199:], abs=0.01)


def test_the_saved_reader_gives_the_styles_of_the_encoder(torch):
    from wattsplit.learn.following.imitate import Encoder

    evidence = Histories.of(crowd(10)).evidence(SPACING)
    clusters, given = cluster(evidence, 0), torch.tensor(evidence, dtype=torch.float32)
    encoder = Encoder(given)
    torch.nn.init.normal_(encoder.linear.weight)
    expected = encoder(given, torch.tensor(clusters.caution(evidence))).detach().numpy()
    assert np.column_stack([*read_styles(encoder.reader(clusters), evidence).values()]) == pytest.approx(
        expected, abs=2e-3
    )


def test_the_critic_measures_the_distance_between_two_clouds(torch):
    from wattsplit.learn.following.imitate import perceptron
    from wattsplit.learn.following.objective import critic_loss

    critic = perceptron([2, 16, 1])
    optimiser = torch.optim.Adam(critic.parameters(), 0.01)
    for _ in range(150):
        loss, distance = critic_loss(
            critic, 0.1 * torch.randn(128, 2) + torch.tensor([0.6, 0.8]), 0.1 * torch.randn(128, 2)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert distance.item() == pytest.approx(1, abs=0.15)


def test_comfort_costs_nothing_at_rest_in_the_wanted_gap_and_more_for_the_cautious(torch):
    from wattsplit.learn.following.objective import comfort_cost

    def cost(motion, caution=0.0):
        return comfort_cost(motion, torch.tensor([[0, 0, caution]] * 2), SPACING, torch.ones(20, 2)).item()

    assert cost(steady(torch, 16)) == pytest.approx(0, abs=1e-6)
    assert cost(steady(torch, 16, 2), 1.0) == pytest.approx(3 * cost(steady(torch, 16, 2), -1.0))
    assert cost(steady(torch, 16, 4)) == pytest.approx(11 * 4**2 + 100 * 1**2)
    assert cost(steady(torch, 1)) == pytest.approx(0.05 * 15**2 + 100 * 0.5**2)


def test_the_judged_drivers_shape_nothing(torch, tmp_path):
    pairs = crowd(5)
    changed = [replace(pairs[0], gap_m=pairs[0].gap_m + 9), *pairs[1:]]
    first, second = (train_following(each, iterations=2) for each in (pairs, changed))
    assert first.following.files(tmp_path, "") == second.following.files(tmp_path, "")
    assert first.summary["models"] != second.summary["models"]


def test_the_command_learns_styles_and_writes_what_it_judged(torch, tmp_path):
    table = frame(crowd(20)).assign(driver=lambda t: t.pair, pair=lambda t: "<b>" + t.pair)
    data, out, page = saved(table, tmp_path / "pairs.csv"), tmp_path / "model", tmp_path / "page.html"
    summary = cli_json("train", "following", data, "--iterations", 25, "--out", out, "--report", page)
    models = summary["models"]
    assert models["imitation"]["gap_mse_to_idm"] < 0.3 < models["imitation-without-style"]["gap_mse_to_idm"]
    assert [each["driver"] for each in summary["judged_pairs"]] == ["0", "5", "10", "15"]
    del models["idm-with-style"]
    assert judge(load_following(out), hold_out(read_pairs(data), 0)) == models
    assert "Worst pair: pairs.csv &lt;b&gt;" in page.read_text("utf-8")


def test_bad_options_stop_before_training(tmp_path):
    data = saved(frame(crowd(1)), tmp_path / "pairs.csv")
    assert "Give one of them" in cli("train", "following", data, "--test", data, "--fold", 1, status=2).stderr
    assert "takes a folder" in cli("train", "following", data, "--out", data, status=2).stderr
