"""The options that say where `sweep` and `tune` run."""

from typing import Annotated

from typer import Option

Workers = Annotated[int | None, Option(metavar="N", help="Local processes. By default, one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask cluster, such as tcp://host:8786.")]
