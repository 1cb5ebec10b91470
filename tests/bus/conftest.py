import pytest

from wattsplit.learn.bus.plant_energy import bus_case
from wattsplit.learn.bus.simulated import log_csv, simulated_log
from wattsplit.learn.bus.training import train_bus


@pytest.fixture(scope="session")
def fleet():
    """A simulated year, and whether each trip burned diesel."""
    return simulated_log(bus_case("e-bus", None), days=365, every=6, seed=1)


@pytest.fixture(scope="session")
def log_file(fleet, tmp_path_factory):
    path = tmp_path_factory.mktemp("bus") / "log.csv"
    path.write_text(log_csv(fleet[0]))
    return path


@pytest.fixture(scope="session")
def folder(log_file):
    return log_file.with_name("model")


@pytest.fixture(scope="session")
def training(log_file, folder):
    return train_bus(log_file, folder, timezone="Europe/Berlin")


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
