"""A whole cluster on loopback: a Dask scheduler, trainers and API replicas, over a PostgreSQL database."""

import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from tests.harness import PRICEFIT, Service, environment, free_port, log_lines, until


def certificate(folder):
    """As docs/scaling.md makes it."""
    cert, key = folder / "cluster.pem", folder / "cluster.key"
    command = "openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=pricefit"
    subprocess.run([*command.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    return {"scheduler_ca": cert, "scheduler_cert": cert, "scheduler_key": key}


class Program:
    """A command with its own log, that can be killed with all that it started, and started again."""

    def __init__(self, command, log, settings):
        self.command, self.log, self.settings = command, log, settings

    def __enter__(self):
        with self.log.open("a") as output:
            options = {"env": environment(self.settings), "stdout": output, "stderr": output}
            self.process = subprocess.Popen(self.command, start_new_session=True, **options)
        return self

    def __exit__(self, *_):
        self.kill()

    start = __enter__

    def kill(self):
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def lines(self, message, **fields):
        wanted = {"message": message, **fields}.items()
        return [line for line in log_lines(self.log) if wanted <= line.items()]

    def worker(self):
        """A trainer's one process that trains."""
        return max(psutil.Process(self.process.pid).children(), key=lambda each: each.memory_info().rss)


class Cluster(ExitStack):
    def __init__(self, folder: Path, database_url, **settings):
        super().__init__()
        self.folder, self.port, self.trainers = folder, free_port(), []
        tls = certificate(folder)
        address = f"tls://127.0.0.1:{self.port}"
        self.settings = {"database_url": database_url, "scheduler": address, **tls, **settings}
        options = f"--protocol tls --host 127.0.0.1 --port {self.port} --no-dashboard --dashboard-address 127.0.0.1:0"
        files = ["--tls-ca-file", tls["scheduler_ca"], "--tls-cert", tls["scheduler_cert"]]
        command = [PRICEFIT.with_name("dask"), "scheduler", *options.split(), *files, "--tls-key", tls["scheduler_key"]]
        self.scheduler = self.enter_context(Program(command, folder / "scheduler.log", {}))

    def replica(self):
        output = self.enter_context((self.folder / "replicas.log").open("a"))
        return self.enter_context(Service(self.folder / "store", output=output, **self.settings))

    def trainer(self, *launcher, **settings):
        command, log = (
            [*launcher, PRICEFIT, "trainer"],
            f"trainer-{len(self.trainers)}.log",
        )
        self.trainers.append(
            self.enter_context(
                Program(command, self.folder / log, {"store": self.folder / "store"} | self.settings | settings)
            )
        )
        return self.trainers[-1]

    def await_trainers(self):
        """Until each has joined the present scheduler."""
        for trainer in self.trainers:
            if trainer.process.returncode is None:
                until(lambda trainer=trainer: self._has_joined(trainer))

    def starts(self, job):
        """Each attempt at the job, in order, with its trainer."""
        found = [(line, each) for each in self.trainers for line in each.lines("Job started", job=job["id"])]
        return sorted(found, key=lambda pair: pair[0]["attempt"])

    def _has_joined(self, trainer):
        assert trainer.process.poll() is None, trainer.log.read_text()
        with suppress(ValueError, psutil.NoSuchProcess):
            peers = {each.raddr.port for each in trainer.worker().net_connections() if each.status == "ESTABLISHED"}
            return self.port in peers and trainer.lines("A trainer is ready", pid=trainer.worker().pid)
