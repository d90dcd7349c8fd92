import re
from pathlib import Path

from pricefit.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"


def shown(field):
    if field.default_factory or not field.default:
        return ""
    for unit, size in {"GiB": 2**30, "MiB": 2**20}.items():
        if isinstance(field.default, int) and field.default % size == 0:
            return f"{field.default // size} {unit}"
    return f"`{field.default}`"


def settings_table():
    fields = Settings.model_fields.items()
    rows = [f"| `PRICEFIT_{name.upper()}` | {shown(field)} | {field.description} |" for name, field in fields]
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])


def test_the_page_gives_every_setting_as_the_code_has_it():
    assert f"\n{settings_table()}\n\n" in PAGE.read_text(), settings_table()


def test_the_page_gives_every_metric(service):
    served = re.findall(r"# TYPE (\w+)", service.http.get("/metrics").text)
    assert sorted(re.findall(r"^\| `(pricefit_\w+)`", PAGE.read_text(), re.MULTILINE)) == sorted(served)
