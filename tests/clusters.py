"""A real Dask scheduler and worker processes on loopback, and the commands as a user runs them."""

import os
import subprocess
import sys
import time

import psutil
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ENVIRONMENT = os.environ | {
    "OPENBLAS_NUM_THREADS": "1",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    # An idle cluster's chatter would otherwise cost more than the tests' work.
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "2s",
    "TANSIG_STORE": "",
}


class Cluster:
    """Each process has a folder of its own, so that no relative path is shared."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def __enter__(self):
        try:
            file = self.folder / "scheduler.json"
            self._start("scheduler", "--port", "0", "--scheduler-file", file)
            self.client = Client(scheduler_file=str(file), set_as_default=False, timeout=120)
            self.address = self.client.scheduler.address
        except BaseException:
            self._end()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self._end()

    def ensure_workers(self, count=2):
        for _ in range(count - len(self.workers)):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
        until(lambda: len(self.client.nthreads()) == len(self.workers))

    @property
    def workers(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def kill(self, pid):
        (worker,) = [process for process in self.workers if process.pid == pid]
        worker.kill()
        worker.wait()

    def _start(self, kind, *arguments):
        home = self.folder / str(len(self.processes))
        home.mkdir()
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *arguments, *LOOPBACK]
        with (home / "log").open("wb") as log:
            environment = ENVIRONMENT | {"TMPDIR": str(home)}
            self.processes.append(
                subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
            )

    def _end(self):
        for process in self.processes:
            process.kill()
            process.wait()


def start_tansig(*arguments, **options):
    options = {
        "env": ENVIRONMENT,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    } | options
    return psutil.Popen([sys.executable, "-m", "tansig", *map(str, arguments)], **options)


def finish(process):
    said, _ = process.communicate(timeout=900)
    assert process.returncode == 0, said
    return said


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def listening(*pids):
    """The addresses on which these processes accept connections."""
    method = "net_connections" if psutil.version_info >= (6,) else "connections"
    sockets = [socket for pid in pids for socket in getattr(psutil.Process(pid), method)("inet")]
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
