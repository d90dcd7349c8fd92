"""Requests that arrive together are priced together, and each gets the reply that it would get alone."""

import asyncio

import httpx
import pytest
from pytest import approx
from tests.harness import path_of
from tests.sales import HOME, homes

from pricefit.api.batching import Batcher
from pricefit.schemas.predictions import PredictRequest
from pricefit.serving.imported import open_archive


@pytest.fixture(scope="module")
def job(service):
    return service.train(homes(400, noise=9_000), kind="linear")


def test_the_requests_of_one_turn_take_one_call_for_each_set_of_options(service, job, tmp_path):
    (tmp_path / "model.zip").write_bytes(service.http.get(f"{path_of(job)}/checkpoint").content)
    _, pricer = open_archive(tmp_path / "model.zip", tmp_path / "version")
    requests = [
        PredictRequest(instances=[HOME | {"sqft": 1_000 + 100 * number}] * (1 + number % 3), interval=interval)
        for number, interval in enumerate([0.9, 0.9, 0.5, 0.9, 0.5])
    ]
    alone, price, sizes = [pricer.price(each.instances, each) for each in requests], pricer.price, []
    pricer.price = lambda rows, *rest: sizes.append(len(rows)) or price(rows, *rest)

    async def together(batcher):
        return await asyncio.gather(*(batcher.price(pricer, each) for each in requests))

    for found, expected in zip(asyncio.run(together(Batcher())), alone, strict=True):
        assert [each["high"] for each in found] == approx([each["high"] for each in expected], rel=1e-12)
    assert sizes == [1 + 2 + 1, 3 + 2]


@pytest.mark.parametrize("faulty", [[], [{"instances": [HOME, {"sqft": "abc"}]}, {"instances": [{"rooms": 3}]}]])
def test_no_reply_depends_on_the_other_requests(service, job, faulty):
    bodies = [
        {"instances": [HOME]},
        {"instances": [HOME | {"sqft": 90_000}, HOME]},
        {"instances": [{"sqft": 1_500}]},
        {"instances": [HOME | {"town": "Dale"}]},
        {"instances": [HOME | {"town": "Dale"}], "strict": True},
        *faulty,
    ] * 4

    async def together():
        async with httpx.AsyncClient(base_url=service.url, trust_env=False, verify=False) as client:
            return await asyncio.gather(
                *(client.post("/predict", json=each | {"model": job["model"]}) for each in bodies)
            )

    for body, reply in zip(bodies, asyncio.run(together()), strict=True):
        alone = service.http.post("/predict", json=body | {"model": job["model"]})
        assert reply.status_code == alone.status_code
        assert reply.json() == alone.json(parse_float=lambda text: approx(float(text), rel=1e-12))
