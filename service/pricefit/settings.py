"""Every setting. Each is also an environment variable, `PRICEFIT_<NAME>`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PRICEFIT_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    store: Path = Path("model_store")
    workers: PositiveInt = 1
    trainers: PositiveInt = 1
    cpu_devices: PositiveInt = 1

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    max_upload_bytes: PositiveInt = 2 * 2**30
    max_columns: PositiveInt = 2_000
    max_predict_bytes: PositiveInt = 32 * 2**20
    max_epochs: PositiveInt = 100_000_000
    max_queued_jobs: PositiveInt = 1_000

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        if isinstance(value, str):
            return [origin.strip().rstrip("/") for origin in value.split(",") if origin.strip()]
        return value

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
