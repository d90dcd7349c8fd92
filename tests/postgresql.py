"""A real PostgreSQL server on loopback, in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg
from tests.harness import free_port, until

# PostgreSQL refuses to run as root.
ACCOUNT = {"user": "nobody"} if os.geteuid() == 0 else {}


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, "These tests need PostgreSQL's server programs."
    return found


class PostgreSQL:
    def __enter__(self):
        self.folder, self.port, self._numbers = Path(tempfile.mkdtemp()), free_port(), count()
        if ACCOUNT:
            shutil.chown(self.folder, **ACCOUNT)
        options = ["--no-sync", "--auth=trust", "--username=pricefit", "--encoding=UTF8", "--locale=C"]
        subprocess.run([program("initdb"), *options, self.folder], check=True, capture_output=True, **ACCOUNT)
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        # Its shared memory would otherwise outlast a kill.
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "dynamic_shared_memory_type=mmap"]
        command = [program("postgres"), "-D", self.folder, *options]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self.folder, **ACCOUNT)
        until(self._answers)

    def kill(self):
        """As a power cut would. Each backend leads a process group of its own."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        for process in (family := [*server.children(), server]):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        psutil.wait_procs(family, timeout=5)

    def url(self, database):
        return f"postgresql://pricefit@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'store_{next(self._numbers)}')}")
        return self.url(name)

    def _answers(self):
        assert self.process.poll() is None, "PostgreSQL exited"
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
