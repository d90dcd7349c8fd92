"""What a form needs. The predict key can read this, so it must give no single sale away."""

from pricefit.model.estimator import Estimator
from pricefit.model.fields import Field
from pricefit.schemas.models import Form, FormField, Version

MOST_LEVELS = 200
FEWEST_ROWS = 5
"""A level with fewer rows might identify a sale."""


def form_of(version: Version, estimator: Estimator) -> Form:
    fields = estimator.predictor.fields
    has_blanks = dict(zip(fields.names, estimator.has_learned_gaps.tolist(), strict=True))
    listed = [
        _form_field(field).model_copy(
            update={"importance": version.importance.get(field.name, 0), "has_blanks": has_blanks[field.name]}
        )
        for field in fields.features
    ]
    example = {
        each.name: next(iter(each.levels or ()), None) if each.type == "category" else version.example[each.name]
        for each in listed
    }
    about = {"model": version.model, "version": version.version, "target": version.target, "classes": version.classes}
    about |= {"currency": fields.target.reading.currency or None, "time": fields.time}
    return Form.model_validate(about | {"fields": listed, "example": example})


def _form_field(field: Field) -> FormField:
    if not field.is_category:
        low, high = map(field.reading.show, (field.low, field.high))
        return FormField(name=field.name, type=field.reading.type, min=low, max=high, unit=field.reading.unit or None)
    ranked = sorted(zip(field.counts, field.levels, strict=True), key=lambda pair: -pair[0])
    levels = [level for count, level in ranked[:MOST_LEVELS] if count >= FEWEST_ROWS]
    return FormField(name=field.name, type="category", levels=levels)
