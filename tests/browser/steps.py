"""What a user does in the console."""

import re
import uuid

from tests.harness import to_csv


def drop(page, table, name="sales.csv"):
    """Drags a file, whose text or columns are given, onto the page's drop zone."""
    drop_several(page, {name: table})


def drop_several(page, tables):
    files = [[table if isinstance(table, str) else to_csv(table), name] for name, table in tables.items()]
    script = """files => {
        const transfer = new DataTransfer();
        for (const [text, name] of files) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.locator(".drop").first.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, files)})


def visit(page, service, job, tab=""):
    """Opens a page of the job's model."""
    page.goto(f"{service.url}/#/models/{job['model']}{tab}")


def control(page, name):
    """A field of the price form."""
    return page.locator(".fields").get_by_label(re.compile(f"^{name}"))


def enter(page, **facts):
    for name, value in facts.items():
        field = control(page, name)
        field.select_option(value) if field.evaluate("each => each.tagName") == "SELECT" else field.fill(str(value))


def amounts(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def train(page, kind=None, **fields):
    """Fills in the training form by its labels and sends it. Returns the model's name."""
    name = uuid.uuid4().hex[:12]
    if kind:
        page.get_by_label("Kind of model").select_option(kind)
    for label, value in ({"Model name": name} | fields).items():
        page.get_by_label(label.replace("_", " ")).fill(str(value))
    press(page, "Train")
    return name


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))
