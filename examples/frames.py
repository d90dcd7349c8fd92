"""From a data frame to prices, with a service and then without one. Each "# %%" starts a cell in a notebook editor.

Start `pricefit serve`, then run this file.
"""

# %% Train on a frame. pandas works in the same way.
import io
import os

import polars as pl

import pricefit
from pricefit.cli.example import example_csv
from pricefit.client import Client

sales = pl.read_csv(io.StringIO(example_csv(400)), try_parse_dates=True)
client = Client(os.environ.get("PRICEFIT_URL", "http://127.0.0.1:8000"))
job = client.train(client.upload(sales).id, "price", model="notebook", kind="linear")
print(f"The typical error is {client.version('notebook', job.version).metrics.mdape:.1%}.")

# %% Price a frame that has only some of the columns.
homes = pl.DataFrame({"sqft": [900, 1650, 2400], "area": ["Northgate", "Oakwood", "Harbourside"]})
served = client.predict(homes, "notebook", version=job.version)
print(homes.hstack(served.select("value", "low", "high")))

# %% Take the model away, and price with no service.
client.download_checkpoint("notebook.zip", "notebook", job.version)
offline = pricefit.load("notebook.zip").predict(homes)
print("The prices are the same:", offline["value"].to_list() == served["value"].to_list())
