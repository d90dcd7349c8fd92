"""The main job from start to finish, on the example table, through the HTTP API."""

import json
import shlex

from pricefit.cli.example import example_csv
from pricefit.client.client import Client
from pricefit.settings import Settings

MODEL = "example"


def demonstrate(settings: Settings) -> None:
    client = Client(settings.url, settings.api_key.get_secret_value() if settings.api_key else None)
    dataset = client.upload("example.csv", example_csv().encode())
    print(f"Uploaded {dataset.rows:,} made-up house sales. Training…", flush=True)
    job = client.train(dataset.id, "price", model=MODEL, learning_rate=0.1, epochs=200, promote=True)
    if job.error:
        print(job.error, flush=True)
        return
    home = client.version(MODEL).example
    [prediction] = client.predict([home], MODEL)
    request = shlex.quote(json.dumps({"model": MODEL, "instances": [home]}))
    print(
        f"Trained for {job.epoch} epochs on {', '.join(job.devices)}.\n"
        f"A typical home is priced at {prediction.value:,.0f}. Ask for it yourself:\n\n"
        f"    curl {settings.url}/predict -d {request}\n\n"
        f"Still serving at {settings.url}. Ctrl-C stops it.",
        flush=True,
    )
