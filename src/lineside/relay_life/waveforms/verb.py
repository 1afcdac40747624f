"""``lineside.relay_life.features``. Importing this loads nothing heavy."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineside.workflow.verbs import File

if TYPE_CHECKING:
    import polars as pl

    from lineside.workflow.gather import Inputs


def features(
    inputs: "Inputs",
    *,
    csv: File | None = None,
    instants: bool = False,
    name_pattern: str | None = None,
    settings: File | None = None,
    jobs: int | None = None,
    **options: Any,
) -> "pl.DataFrame":
    """Measure the eight features of every make and break in `inputs`.

    Parameters
    ----------
    inputs
        Files, folders, manifests or `Recording` objects, each with one operation or many.
    csv
        Also write the table, for `train` and `diagnose`. A run that was interrupted then resumes.
    instants
        Add the seven instants, in seconds from the start of each input.
    name_pattern, settings, jobs
        As for `diagnose`.
    **options
        The flags of ``relay-life features``, with underscores, such as ``coil_voltage="CH1"``.

    Returns
    -------
    polars.DataFrame
        A row for each operation, with its ``status``. A feature that cannot be measured is null,
        and ``notes`` says why. An input that cannot be read has one ``cannot_assess`` row.

    Raises
    ------
    UsageError
        If an option is unknown or impossible.
    """
    import polars as pl

    from lineside.relay_life.waveforms.life_test import measure_all
    from lineside.relay_life.waveforms.options import FEATURES
    from lineside.relay_life.waveforms.source import NUMBERS

    test = measure_all(
        inputs,
        options,
        csv=Path(csv) if csv else None,
        instants=instants,
        name_pattern=name_pattern,
        settings=settings,
        jobs=jobs,
    )
    for case, measured in test.inputs:
        for warning in measured.warnings:
            logging.getLogger(__name__).warning("%s: %s", case.source, warning)
    numbers = dict.fromkeys(NUMBERS if instants else FEATURES, pl.Float64)
    return pl.DataFrame(list(test), schema_overrides=numbers, infer_schema_length=None)
