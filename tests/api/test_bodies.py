import pytest
from tests.harness import ok


@pytest.mark.parametrize("depth", [200, 1_000, 100_000])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict", '{"model": "MODEL", "instances": [DEEP]}'),
        ("/predict", '{"model": "MODEL", "instances": [{"sqft": DEEP, "rooms": 1, "town": DEEP}]}'),
        ("/predict", '{"model": "MODEL", "instances": [{"sqft": 1, "rooms": 1, "town": DEEP}]}'),
        ("/v1/models/MODEL:predict", '{"inputs": {"sqft": DEEP, "rooms": [1], "town": ["Brook"]}}'),
        ("/jobs", '{"dataset": DEEP, "target": "price"}'),
    ],
)
def test_deep_json_is_refused(service, model, path, body, depth):
    body = body.replace("MODEL", model["model"]).replace("DEEP", "[" * depth + "]" * depth)
    assert service.http.post(path.replace("MODEL", model["model"]), content=body).status_code in (400, 422)


def test_a_file_of_deep_json_is_refused(service):
    content = "[" + '{"a":' * 100_000 + "1" + "}" * 100_000 + "]"
    assert ok(service.http.post("/datasets", content=content), 422)["code"] == "unreadable_file"
