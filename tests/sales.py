"""Tables whose right answers are known."""

import numpy as np

INTERCEPT = "(intercept)"
HOME, HOME_PRICE = {"sqft": 1400, "rooms": 4, "town": "Brook"}, 30_000 + 120 * 1400 + 8_000 * 4 + 25_000
ENDLESS = {"kind": "linear", "learning_rate": 1e-12, "epochs": 90_000_000, "batch_size": 1}
TEXTBOOK = {"kind": "linear", "scaling": "none", "validation": 0}


def homes(count=300, noise=0, seed=0):
    """price = 30,000 + 120·sqft + 8,000·rooms, plus 25,000 in Brook and less 10,000 in Cliff, plus noise."""
    random = np.random.default_rng(seed)
    sqft = random.integers(500, 3500, count)
    rooms = sqft // 700 + random.integers(1, 4, count)
    town = random.choice(["Aston", "Brook", "Cliff"], count, p=[0.5, 0.3, 0.2])
    price = 30_000 + 120 * sqft + 8_000 * rooms + 25_000 * (town == "Brook") - 10_000 * (town == "Cliff")
    return {"sqft": sqft, "rooms": rooms, "town": town, "price": price + random.normal(0, noise, count).round()}


def numbers(count=200, weights=(3, -2, 0.5), noise=1, seed=0):
    """Correlated columns x0, x1, … of unlike scales, and price = 10 + x·weights + noise. Returns x too."""
    random = np.random.default_rng(seed)
    x = (random.normal(1, 1, (count, len(weights))) + random.normal(0, 0.7, (count, 1))) * (1 + np.arange(len(weights)))
    price = 10 + x @ weights + random.normal(0, noise, count)
    return {f"x{j}": column for j, column in enumerate(x.T)} | {"price": price}, x


def named(intercept, weights):
    return {INTERCEPT: intercept} | {f"x{j}": weight for j, weight in enumerate(weights)}


def rows_of(table):
    """A table's columns as rows for /predict."""
    return [dict(zip(table, row, strict=True)) for row in zip(*(each.tolist() for each in table.values()), strict=True)]


DATED_HOME = {"sold": "2024-06-01", "sqft": 2_000, "town": "Aston"}


def dated_homes(count=400, seed=0, first_day=0):
    """One sale a day from 2024 on, at 150 a square foot in Aston and 200 in Brook, give or take 10%."""
    random = np.random.default_rng(seed)
    sqft, town = random.integers(700, 3_500, count), random.choice(["Aston", "Brook"], count)
    price = (sqft * np.where(town == "Aston", 150, 200) * random.lognormal(0, 0.1, count)).round()
    sold = (np.datetime64("2024-01-01") + (first_day + np.arange(count)).astype("timedelta64[D]")).astype(str)
    return {"sold": sold, "sqft": sqft, "town": town, "price": price}


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


NOISE = 0.05


def market(count, seed=0):
    """Log prices bend with age, interact in size and pool, and peak by a lake. Returns the noiseless ones too."""
    random = np.random.default_rng(seed)
    size, age = random.lognormal(5, 0.4, count).round(), random.integers(0, 100, count)
    pool, (north, east) = random.choice(["yes", "no"], count), random.uniform(0, 1, (2, count)).round(4)
    lake = 0.6 * np.exp(-((north - 0.3) ** 2 + (east - 0.6) ** 2) / 0.02)
    true = 3_000 * size**0.8 * np.exp(((age - 50) / 80) ** 2 + 0.3 * (pool == "yes") * np.log(size / 150) + lake)
    columns = {"size": size, "age": age, "pool": pool, "north": north, "east": east}
    return columns | {"price": (true * random.lognormal(0, NOISE, count)).round()}, true
