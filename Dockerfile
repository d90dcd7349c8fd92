# Two targets: `cpu`, the default, and `gpu`, which adds CUDA from PyPI and needs only the host's driver.
FROM python:3.14-slim AS base
ENV PIP_NO_CACHE_DIR=1 PRICEFIT_HOST=0.0.0.0 PRICEFIT_STORE=/model_store
RUN useradd --uid 1000 --create-home pricefit && install -d -o pricefit -m 700 /model_store
WORKDIR /app
COPY requirements/ requirements/
RUN pip install --no-deps -r requirements/cpu.txt
COPY pyproject.toml README.md ./
COPY service/ service/
RUN pip install --no-deps .
VOLUME /model_store
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r, pricefit.settings as s; r.urlopen(s.Settings().url + '/readyz')"]
CMD ["pricefit", "serve"]

FROM base AS gpu
RUN pip install --no-deps -r requirements/gpu.txt
USER pricefit

FROM base AS cpu
USER pricefit
