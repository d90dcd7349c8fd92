import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.harness import PRICEFIT, environment, routes_of

from pricefit.client import Client
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *ROOT.glob("docs/*.md")]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_prints_what_it_says(service):
    commands, printed = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page("tutorial.md"), re.DOTALL)) for kind in ("sh", "text")
    )
    script = "export NO_PROXY=127.0.0.1\n" + commands.replace("localhost:8000", service.url)
    assert subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout == printed


@pytest.mark.lifecycle
@pytest.mark.parametrize("name", ["valuation.md", "deploying.md"])
def test_a_pages_commands_and_python_run(service, tmp_path, name):
    variables = environment({"url": service.url}) | {"PATH": f"{PRICEFIT.parent}{os.pathsep}{os.environ['PATH']}"}
    for kind, command in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        script = "".join(re.findall(rf"```{kind}\n(.*?)```", page(name), re.DOTALL))
        ended = subprocess.run([*command, script], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr


@pytest.mark.lifecycle
def test_the_notebook_example_runs(service, tmp_path):
    command, variables = [sys.executable, ROOT / "examples/frames.py"], environment({"url": service.url})
    assert "the same: True" in subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)


@pytest.mark.parametrize(("options", "name"), [(JobOptions, "training.md"), (ReadOptions, "files.md")])
def test_every_option_is_documented(options, name):
    assert [option for option in options.model_fields if f"`{option}`" not in page(name)] == []


def test_every_route_is_documented_with_its_method_and_whole_path(service):
    text = "".join(path.read_text(encoding="utf-8") for path in PAGES)
    documented = set(re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[^`? ]*)", text))
    assert [route for route in routes_of(service) if route not in documented] == []


def test_every_method_of_the_client_is_documented():
    methods = [name for name in vars(Client) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in page("command-line.md")] == []


def anchors(path):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
