"""schemathesis against the OpenAPI schema. `make test-fuzz SEED=0 EXAMPLES=25`"""

import os
import subprocess

from tests.harness import PRICEFIT, Service
from tests.sales import homes

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Made-up ids alone would only ever get a 404, so most requests name things that exist.
CONFIGURATION = """
[dictionaries]
ids = {{ values = ["{dataset}", "{job}"] }}
datasets = {{ values = ["{dataset}"] }}
models = {{ values = ["default", "towns"] }}
versions = {{ values = ["live", "1"] }}
targets = {{ values = ["price", "town"] }}

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.8 }}
"path.name" = {{ dictionary = "models", probability = 0.8 }}
"path.version" = {{ dictionary = "versions", probability = 0.8 }}
"body.dataset" = {{ dictionary = "datasets", probability = 0.8 }}
"body.target" = {{ dictionary = "targets", probability = 0.8 }}
"body.model" = {{ dictionary = "models", probability = 0.8 }}
"query.model" = {{ dictionary = "models", probability = 0.8 }}
"query.wait" = 0
"""


def test_no_request_gets_a_500_and_every_reply_matches_its_schema(tmp_path, new_database):
    settings = {"max_epochs": 50, "database_url": new_database()}
    with (tmp_path / "log").open("w") as output, Service(tmp_path / "store", output=output, **settings) as service:
        dataset = service.upload(homes() | {"area": homes()["town"]})
        job = service.train(dataset, kind="linear", model="default", features=["sqft", "area"])  # the examples' fields
        service.train(dataset, "town", model="towns", features=["sqft"])
        (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(dataset=dataset["id"], job=job["id"]))
        command = [PRICEFIT.with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", CHECKS]
        command += ["--seed", os.environ.get("SEED", "0"), "--max-examples", os.environ.get("EXAMPLES", "25")]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        command += ["--exclude-path-regex", "saved_model$"]  # each call starts TensorFlow; the docs' test covers it
        for deletions in ("--exclude-method", "--include-method"):  # last, or they would leave nothing to ask about
            result = subprocess.run([*command, deletions, "DELETE"], cwd=tmp_path, capture_output=True, text=True)
            print(result.stdout[-1500:])
            assert result.returncode == 0, result.stdout + result.stderr
        assert service.metrics()["pricefit_predictions_total", "default"]
        assert "internal_error" not in [job["code"] for job in service.get("/jobs", limit=10_000)["jobs"]]
