"""The main job from start to finish, on the example table, through the HTTP API."""

import json
import shlex

from pricefit.cli.connection import client_for
from pricefit.cli.example import example_csv
from pricefit.client import JobError
from pricefit.settings import Settings

MODEL = "example"


def demonstrate(settings: Settings) -> None:
    client = client_for(settings)
    dataset = client.upload(example_csv().encode(), "example.csv")
    print(f"Uploaded {dataset.rows:,} made-up house sales. Training…", flush=True)
    try:
        job = client.train(dataset.id, "price", model=MODEL, learning_rate=0.1, epochs=200, promote=True)
    except JobError as error:
        print(error, flush=True)
        return
    home = client.version(MODEL).example
    [prediction] = client.predict([home], MODEL)
    request = shlex.quote(json.dumps({"model": MODEL, "instances": [home]}))
    print(
        f"Trained for {job.epoch} epochs on {', '.join(job.devices)}.\n"
        f"A typical home is priced at {prediction.value:,.0f}. Ask for it yourself:\n\n"
        f"    curl {settings.url}/predict -d {request}\n\n"
        f"Still serving at {settings.url}, which is also the console. Ctrl-C stops it.",
        flush=True,
    )
