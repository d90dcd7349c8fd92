"""Runs in kserve's own environment. Sends each request with its REST client, and prints the replies as JSON."""

import asyncio
import json
import sys

import httpx
from kserve.inference_client import InferenceRESTClient, RESTConfig


async def main(url, model, requests):
    # A transport of its own keeps the client from using the environment's proxies.
    async with InferenceRESTClient(RESTConfig(httpx.AsyncHTTPTransport(), protocol="v1")) as client:
        replies = [await client.is_model_ready(url, model)]
        for request in json.loads(requests):
            try:
                replies.append(await client.infer(url, request, model))
            except httpx.HTTPStatusError as error:
                replies.append(str(error))
    print(json.dumps(replies))


asyncio.run(main(*sys.argv[1:]))
