import json
import subprocess
from pathlib import Path

from pytest import approx
from tests.sales import HOME, HOME_PRICE

HERE = Path(__file__).parent
PYTHON = HERE.parents[1] / ".venv-kserve" / "bin" / "python"


def test_kserves_own_client_works_unchanged(service, model):
    requests = [
        {"instances": [HOME, HOME | {"town": "Dale"}]},
        {"inputs": {name: [value] for name, value in HOME.items()}},
        {"instances": [HOME | {"sqft": "large"}]},
    ]
    command = [PYTHON, "-P", HERE / "caller.py", service.url, model["model"], json.dumps(requests)]
    is_ready, by_rows, by_columns, refusal = json.loads(subprocess.check_output(command, timeout=120))
    assert is_ready is True
    assert by_rows["predictions"][0] == approx(HOME_PRICE)
    assert [(note["row"], note["code"]) for note in by_rows["warnings"]] == [(1, "unseen_category")]
    assert by_columns["outputs"] == approx([HOME_PRICE])
    assert '"large" is not a number' in refusal
    assert "400 Bad Request" in refusal
