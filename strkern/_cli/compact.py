"""``strkern compact``, which makes a stored model small."""

import os
from argparse import Namespace

from .._storage.files import is_compact, save
from . import tell
from .fitted import open_model
from .inputs import open_file


def compact(arguments: Namespace) -> None:
    fitted = open_model(arguments)
    model = fitted.model
    if is_compact(model):
        raise ValueError(f"{arguments.model} is compact already. Give the model that it came from")
    if not hasattr(model, "compact"):
        raise ValueError(
            f"{arguments.model} holds a {type(model).__name__}, which cannot be made compact. "
            "Train it with --learner classifier or --learner regressor"
        )
    opened = [open_file(path, arguments, fitted.names) for path in arguments.train]
    rows = [row for file in opened for row in fitted.samples(file).data]
    save(
        model.compact(arguments.max_bytes, min_df=arguments.min_df, X=rows or None),
        arguments.output,
    )
    tell(f"wrote {arguments.output}: {os.path.getsize(arguments.output):,} bytes")
