"""What a user does in the console."""

import uuid

from tests.harness import to_csv


def drop(page, table, name="sales.csv"):
    """Drags a file, whose text or columns are given, onto the page's drop zone."""
    text = table if isinstance(table, str) else to_csv(table)
    script = "([text, name]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }"
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, [text, name])})


def train(page, **fields):
    """Fills in the training form by its labels and sends it. Returns the model's name."""
    name = uuid.uuid4().hex[:12]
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
