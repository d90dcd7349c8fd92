"""The units that can be converted into one another."""

_FOOT, _YARD = 0.3048, 0.9144
_DIMENSIONS: list[dict[str, float]] = [
    {
        "m2 sqm sqmt sqmtr sqmeter sqmetre squaremeter squaremetre qm mq м2 квм 平米": 1,
        "ft2 sqft sf sft sqfeet squarefeet squarefoot": _FOOT**2,
        "yd2 sqyd sqyrd sqyard squareyard": _YARD**2,
        "acre ac": 4840 * _YARD**2,
        "ha hectare": 10_000,
        "km2 sqkm": 1e6,
    },
    {
        "m meter metre": 1,
        "mm": 0.001,
        "cm": 0.01,
        "km kilometer kilometre": 1000,
        'in inch inche "': _FOOT / 12,
        "ft feet foot '": _FOOT,
        "yd yard": _YARD,
        "mi mile": 1760 * _YARD,
    },
    {"y yr year": 12, "m mo mth month": 1, "wk week": 7 * 12 / 365.25, "day": 12 / 365.25},
    {"d day": 1440, "h hr hour": 60, "m min minute": 1},
    {"g gram": 1, "kg": 1000, "lb": 453.59237, "oz": 453.59237 / 16},
    {"cc ml cm3": 1, "l liter litre": 1000},
    {"kw": 1, "hp bhp": 0.745699872, "ps": 0.73549875},
    {"mb": 1, "gb": 1024, "tb": 1024**2},
]
_SIZES = [{unit: size for units, size in dimension.items() for unit in units.split()} for dimension in _DIMENSIONS]
KNOWN_UNITS = frozenset(unit for sizes in _SIZES for unit in sizes)


def unit_key(unit: str) -> str:
    """One spelling for `sq. ft` and `SqFt`, or `km` and `kms`."""
    key = unit.casefold().replace(" ", "").replace(".", "")
    return key.removesuffix("s") if len(key) > 2 else key


def conversion_factor(unit: str, to: str) -> float | None:
    """How many of `to` make one `unit`; None if they measure different things. Both are unit keys."""
    if unit == to:
        return 1
    return next((sizes[unit] / sizes[to] for sizes in _SIZES if unit in sizes and to in sizes), None)
