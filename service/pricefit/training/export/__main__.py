"""python -m pricefit.training.export VERSION_FOLDER OUT.zip"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pricefit.model.saved import SavedVersion
from pricefit.training import runtime
from pricefit.training.export.saved_model import write_saved_model

runtime.configure(cpu_devices=1, own_gpus=slice(0))
folder, out = map(Path, sys.argv[1:])
with TemporaryDirectory(dir=out.parent) as scratch:
    write_saved_model(SavedVersion(folder), Path(scratch) / "model")
    shutil.make_archive(str(out.with_suffix("")), "zip", Path(scratch) / "model")
