import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_prints_what_it_says(service):
    commands, printed = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page("tutorial.md"), re.DOTALL)) for kind in ("sh", "text")
    )
    script = "export NO_PROXY=127.0.0.1\n" + commands.replace("localhost:8000", service.url)
    assert subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout == printed


@pytest.mark.parametrize(("options", "name"), [(JobOptions, "training.md"), (ReadOptions, "files.md")])
def test_every_option_is_documented(options, name):
    assert [option for option in options.model_fields if f"`{option}`" not in page(name)] == []


def test_every_route_is_documented(service):
    text = "".join(path.read_text(encoding="utf-8") for path in PAGES)
    routes = [path for path in service.get("/openapi.json")["paths"] if not path.startswith("/v1/")]
    assert [path for path in routes if path not in text] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
