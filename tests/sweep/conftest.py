import subprocess
import sys
import time

import psutil
import pytest


@pytest.fixture
def started(tmp_path):
    """Starts a sweep to `out`, and returns its process, suspended, once some runs are on disk."""
    processes = []

    def start(out, *args):
        command = [sys.executable, "-m", "wattsplit", "sweep", "--out", str(out), *map(str, args)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        processes.append(process)
        journal = out.with_name(f"{out.name}.resume")
        while not (journal.exists() and journal.stat().st_size > 200_000):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        psutil.Process(process.pid).suspend()
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()
