import pytest
from tests.harness import ok


def test_every_route_is_described_with_its_replies(service):
    schema = service.get("/openapi.json")
    assert "HTTPValidationError" not in schema["components"]["schemas"]
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            assert operation["description"], path
            assert all("content" in reply or status == "204" for status, reply in operation["responses"].items()), path


def test_the_schemas_example_job_is_a_valid_request(service, dataset):
    [example] = service.get("/openapi.json")["components"]["schemas"]["JobOptions"]["examples"]
    assert service.train(dataset, **example | {"dataset": dataset["id"]})["epoch"] == example["epochs"]


def test_the_docs_page_loads_nothing_from_elsewhere(service):
    page = service.http.get("/docs").text
    assert "swagger-ui" in page
    assert "://" not in page


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nowhere", 404),
        ("GET", "/predict", 405),
        ("GET", "/jobs/unknown/events", 404),
        ("GET", "/jobs?limit=0", 422),
        ("GET", "/jobs?limt=5", 422),
        ("POST", "/predict?model=other", 422),
        ("GET", "/models/a/versions/first", 422),
        ("GET", f"/models/a/versions/{10**30}", 422),
        ("POST", "/jobs", 400),
    ],
)
def test_every_error_has_one_shape(service, method, path, status):
    assert ok(service.http.request(method, path), status).keys() >= {"error", "code"}
