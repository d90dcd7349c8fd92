"""Every setting. Each is also an environment variable, `PRICEFIT_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pricefit.processes import total_memory


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PRICEFIT_", env_ignore_empty=True, frozen=True)

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=1, le=65535, description="The port to listen on.")
    store: Path = Field(Path("model_store"), description="The data folder.")
    workers: PositiveInt = Field(1, description="API processes.")
    trainers: PositiveInt = Field(
        1, description="Training processes, each with one job at a time. They share out the machine's GPUs."
    )
    cpu_devices: PositiveInt = Field(1, description="Logical devices that each trainer splits its CPU into.")
    checkpoint_seconds: PositiveFloat = Field(2, description="The time between a running job's checkpoints.")
    drain_seconds: PositiveInt = Field(10, description="How long requests in flight get to finish after SIGTERM.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` logs every request; `warning` and `error` only trouble."
    )

    database_url: SecretStr | None = Field(None, description="A PostgreSQL database to hold the catalogue.")
    scheduler: str | None = Field(
        None, description="A Dask scheduler, `tls://HOST:PORT`, in place of the embedded one."
    )
    scheduler_ca: FilePath | None = Field(None, description="The certificate that signed the cluster's certificates.")
    scheduler_cert: FilePath | None = Field(None, description="This machine's certificate for the cluster.")
    scheduler_key: FilePath | None = Field(None, description="That certificate's private key.")
    trainer_wait_seconds: PositiveFloat = Field(
        30, description="In a cluster, how long a job waits for a trainer with the devices that it asks for."
    )

    api_key: SecretStr | None = Field(None, description="The key to every route.")
    predict_key: SecretStr | None = Field(None, description="The public key, which may only ask for prices.")
    cors_origins: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="The web origins that may call the prediction routes, comma-separated."
    )

    max_upload_bytes: PositiveInt = Field(2 * 2**30, description="The largest file, also once unpacked.")
    max_reading_bytes: PositiveInt = Field(
        2 * 2**30, description="The memory for reading one workbook, archive, Parquet or JSON file."
    )
    max_columns: PositiveInt = Field(2_000, description="The most columns in a table.")
    max_predict_bytes: PositiveInt = Field(32 * 2**20, description="The largest JSON request for prices.")
    max_public_bytes: PositiveInt = Field(2 * 2**20, description="The largest request with the predict key.")
    max_epochs: PositiveInt = Field(100_000_000, description="The most epochs that a job may ask for.")
    max_queued_jobs: PositiveInt = Field(1_000, description="The most jobs that may wait.")
    max_loaded_versions: PositiveInt = Field(64, description="Versions that each API process keeps in memory.")
    max_trainer_growth_bytes: PositiveInt = Field(
        2**30, description="A trainer that has grown by this much is replaced after its job."
    )
    memory_bytes: PositiveInt = Field(
        default_factory=total_memory,
        description="The memory that jobs may count on. Default: the container's limit, or the machine's memory.",
    )

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        """Kubernetes sets PRICEFIT_PORT=tcp://IP:PORT in every pod, if a Service is named pricefit."""
        return cls.model_fields["port"].default if str(value).startswith("tcp://") else value

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        if isinstance(value, str):
            return [origin.strip().rstrip("/") for origin in value.split(",") if origin.strip()]
        return value

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?(\+\w+)?://", url.get_secret_value()):
            raise ValueError("It must start with postgresql://. Leave it out to keep the catalogue in the store.")
        return url

    @model_validator(mode="after")
    def _cluster_is_safe(self) -> Self:
        if self.scheduler and not self.scheduler.startswith("tls://"):
            raise ValueError("PRICEFIT_SCHEDULER must start with tls://: whoever reaches Dask can run code on it.")
        needs = ("database_url", "scheduler_ca", "scheduler_cert", "scheduler_key")
        if self.scheduler and (lacking := [f"PRICEFIT_{name.upper()}" for name in needs if not getattr(self, name)]):
            raise ValueError(f"PRICEFIT_SCHEDULER also needs {', '.join(lacking)}.")
        return self

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if self.predict_key and self.predict_key == self.api_key:
            raise ValueError("PRICEFIT_PREDICT_KEY is public, so it must differ from PRICEFIT_API_KEY.")
        return self

    @property
    def url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
