"""The peers that serve prices, each on loopback with a scikit-learn model of a table."""

import json
import os
import subprocess
from contextlib import contextmanager

from benchmarks.harness import PEERS, peer_python
from tests.harness import answers, free_port, until


class Peer:
    script = "sklearn_model.py"

    def __init__(self, table):
        self.folder, self.port = table.with_name(f"{table.stem}-{self.environment}"), free_port()
        self.python, self.model = peer_python(self.environment), self.folder / "model.joblib"
        self.url = f"http://127.0.0.1:{self.port}{self.route}"
        self.folder.mkdir()
        subprocess.run([self.python, PEERS / self.script, table, self.model], check=True)

    @contextmanager
    def running(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = os.environ | {"MODEL": str(self.model), "OTEL_SDK_DISABLED": "true"}
        self.process = subprocess.Popen(self.command(), cwd=self.folder, env=environment, **quiet)
        try:
            until(lambda: answers(f"http://127.0.0.1:{self.port}{self.ready}"))
            yield self
        finally:
            self.process.kill()
            self.process.wait()


class FastAPI(Peer):
    name, environment, route, ready = "FastAPI + scikit-learn", "sklearn", "/predict", "/openapi.json"

    def command(self):
        options = ["--app-dir", PEERS, "--port", str(self.port), "--no-access-log", "--log-level", "error"]
        return [self.python, "-m", "uvicorn", "sklearn_app:app", *options]

    def request(self, rows):
        return {"instances": rows.to_dicts()}

    def prices(self, reply):
        return reply["predictions"]


class CatBoost(FastAPI):
    name, environment, script = "FastAPI + CatBoost", "boosting", "catboost_model.py"


class MLServer(Peer):
    """At its fastest on one core: no worker process, no metrics, no compression and no debug log."""

    name, environment, route, ready = "MLServer", "mlserver", "/v2/models/line/infer", "/v2/models/line/ready"

    def command(self):
        ports = {"host": "127.0.0.1", "http_port": self.port, "grpc_port": free_port()}
        lean = {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False, "debug": False}
        model = {"name": "line", "implementation": "mlserver_sklearn.SKLearnModel"}
        (self.folder / "settings.json").write_text(json.dumps(ports | lean))
        (self.folder / "model-settings.json").write_text(json.dumps(model | {"parameters": {"uri": str(self.model)}}))
        return [self.python.with_name("mlserver"), "start", self.folder]

    def request(self, rows):
        """One tensor if all are numbers, and else one for each column."""
        if all(kind.is_numeric() for kind in rows.dtypes):
            data = rows.to_numpy().ravel().tolist()
            return {"inputs": [{"name": "x", "shape": rows.shape, "datatype": "FP64", "data": data}]}
        kinds = {True: {"datatype": "FP64"}, False: {"datatype": "BYTES", "parameters": {"content_type": "str"}}}
        columns = [
            {"name": each.name, "shape": [len(each)], "data": each.to_list(), **kinds[each.dtype.is_numeric()]}
            for each in rows
        ]
        return {"parameters": {"content_type": "pd"}, "inputs": columns}

    def prices(self, reply):
        return reply["outputs"][0]["data"]
