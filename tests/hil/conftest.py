import json
import secrets
import subprocess
import sys
import threading
import time

import pytest

from wattsplit.sim.case import make_case


class Process:
    """A wattsplit command running in the background."""

    def __init__(self, *args, **options):
        command = [sys.executable, "-m", "wattsplit", *map(str, args), "--json"]
        self.popen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.lines, self._seen = [], 0
        self._reader = threading.Thread(target=lambda: [self.lines.append(each) for each in self.popen.stderr])
        self._reader.start()

    def says(self, *words):
        """Wait for the next line on stderr that holds one of these."""
        until = time.monotonic() + 600
        while time.monotonic() < until:
            alive = self._reader.is_alive()
            while self._seen < len(self.lines):
                self._seen += 1
                if any(each in self.lines[self._seen - 1] for each in words):
                    return self
            if not alive:
                break
            time.sleep(0.02)
        raise AssertionError(f"no {words} in {self.lines}")

    def result(self, status=0):
        code = self.popen.wait(600)
        self._reader.join()
        assert code == status, self.lines
        assert "Traceback" not in "".join(self.lines)
        return json.loads(self.popen.stdout.read())

    def stop(self, status=0):
        self.popen.terminate()
        return self.result(status)

    def close(self):
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.popen.kill()
            self._reader.join()
            self.popen.stdout.close()
            self.popen.stderr.close()


@pytest.fixture
def start():
    processes = []

    def start(*args, **options):
        processes.append(Process(*args, "--strategy", "heuristic", **options))
        return processes[-1]

    yield start
    for each in processes:
        each.close()


@pytest.fixture
def channel():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def case():
    return make_case(strategy="heuristic")


@pytest.fixture
def short_drive(tmp_path):
    """The options for 9 s at 10 m/s, with a charge so low that the stacks must run."""
    path = tmp_path / "short.csv"
    path.write_text("time_s,speed_mps\n0,10\n9,10\n")
    return "--route", path, "--set", "battery.soc_start=0.15", "--set", "fuel_cell.start_s=0.5"
