"""An example table. The sales are made up, by the rule in `_price`, for a town that does not exist."""

import csv
import io
import math
import random
from dataclasses import asdict, dataclass
from datetime import date, timedelta

FIRST_SALE = date(2024, 1, 1)
AREAS = {"Oakwood": 1.3, "Harbourside": 1.5, "Old Town": 1.15, "Elm Park": 1.0, "Northgate": 0.85, "Millfield": 0.75}
TYPES = {"detached": 1.0, "semi-detached": 0.9, "terraced": 0.84}
CONDITIONS = {"poor": 0.8, "fair": 0.92, "good": 1.0, "excellent": 1.1}


@dataclass(frozen=True)
class Sale:
    id: int
    sold: date
    area: str
    type: str
    sqft: int
    lot_sqft: int | None
    bedrooms: int
    bathrooms: float
    year_built: int
    condition: str
    garage: str


def example_csv(rows: int = 2_000, seed: int = 0) -> str:
    draw, text = random.Random(seed), io.StringIO()
    writer = csv.DictWriter(text, [*Sale.__annotations__, "price"], lineterminator="\n")
    writer.writeheader()
    for id in range(1, rows + 1):
        sale = _sale(id, draw)
        writer.writerow({**asdict(sale), "price": int(round(_price(sale) * draw.lognormvariate(0, 0.07), -2))})
    return text.getvalue()


def _sale(id: int, draw: random.Random) -> Sale:
    [type] = draw.choices(list(TYPES), [5, 3, 2])
    sqft = round(draw.lognormvariate(math.log(1_800 * TYPES[type] ** 2), 0.3))
    bedrooms = min(6, max(1, round(sqft / 550 + draw.gauss(0, 0.5))))
    return Sale(
        id=id,
        sold=FIRST_SALE + timedelta(days=draw.randrange(3 * 365)),
        area=draw.choices(list(AREAS), [3, 1, 2, 4, 3, 2])[0],
        type=type,
        sqft=sqft,
        lot_sqft=None if draw.random() < 0.03 else round(sqft * draw.lognormvariate(1.2, 0.4)),
        bedrooms=bedrooms,
        bathrooms=max(1, round(bedrooms * 1.2 + draw.gauss(0, 0.8)) / 2),
        year_built=round(draw.triangular(1900, 2023, 1995)),
        condition=draw.choices(list(CONDITIONS), [1, 4, 10, 3])[0],
        garage="yes" if draw.random() < TYPES[type] ** 5 * 0.85 else "no",
    )


def _price(sale: Sale) -> float:
    """Space is worth less as it grows, the oldest and newest homes fetch most, and prices rise 4% a year."""
    size = 620 * math.pow(sale.sqft, 0.78) * math.pow(sale.lot_sqft or 3.3 * sale.sqft, 0.06)
    age = 1 + 0.12 * ((sale.year_built - 1958) / 60) ** 2
    market = math.pow(1.04, (sale.sold - FIRST_SALE).days / 365)
    quality = AREAS[sale.area] * TYPES[sale.type] * CONDITIONS[sale.condition]
    return (size + 7_000 * sale.bathrooms + 15_000 * (sale.garage == "yes")) * age * market * quality
