"""Pieces of columns that are kept on disk, so that memory does not grow with the rows."""

import io
import os
from collections.abc import Hashable
from typing import BinaryIO

import polars as pl


class Spill:
    """One thread puts pieces in. Then any number may get them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._places: dict[Hashable, tuple[int, int]] = {}  # size and offset

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def __setitem__(self, key: Hashable, cells: pl.Series) -> None:
        cells.to_frame().write_ipc_stream(stream := io.BytesIO())
        self._places[key] = stream.tell(), self._file.tell()
        self._file.write(stream.getbuffer())
        self._file.flush()

    def __getitem__(self, key: Hashable) -> pl.Series:
        return pl.read_ipc_stream(os.pread(self._file.fileno(), *self._places[key])).to_series()
