"""Reading text within a size limit, and writing whole files or nothing."""

import gzip
import io
import math
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wattsplit.inputs.errors import InputError

MEGABYTE = 1_000_000
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]


class _Abandoned(Exception):
    """Leaves `atomic_path` without replacing the file."""


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit_bytes
            data = b"" if too_large else file.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if too_large or len(data) > limit_bytes:
        raise InputError(f"{path}: larger than the limit of {limit_bytes / MEGABYTE:g} MB.")
    return data


def _unpacked(path: Path, data: bytes, limit_bytes: int) -> bytes:
    """Judged by content, since a browser may unpack a download and keep its name."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is damaged or cut short. Pack or fetch it again.") from None
    if len(data) > limit_bytes:
        raise InputError(f"{path}: unpacks to more than the limit of {limit_bytes / MEGABYTE:g} MB.")
    return data


def read_text(path: Path, limit_bytes: int) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252, plain or in gzip. The limit holds unpacked too."""
    from charset_normalizer import from_bytes

    data = _unpacked(path, read_bytes(path, limit_bytes), limit_bytes)
    # The first that decodes. Ranked by how natural the text looks, a UTF-8 minus sign would pass for Windows-1252.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise InputError(f"{path}: not a text file. Save it as UTF-8.")
    return str(match)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch file beside `path`, with the same suffix, that replaces it if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot be written: not a regular file.")
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(exist_ok=False)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from None


def check_writable(path: Path) -> None:
    """Refuse now what `atomic_path` would refuse after a long job."""
    with suppress(_Abandoned), atomic_path(path):
        raise _Abandoned


def write_files(files: Mapping[Path, str | bytes]) -> None:
    """Write every file before any is replaced. Text is UTF-8 with LF on every system."""
    with ExitStack() as stack:
        for path, content in files.items():
            stack.enter_context(atomic_path(path)).write_bytes(
                content.encode() if isinstance(content, str) else content
            )


def refuse_overwriting(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    taken = {os.path.realpath(each): "an input" for each in inputs if os.path.exists(each)}
    for path in outputs:
        if role := taken.get(os.path.realpath(path)):
            raise InputError(f"{path}: is also {role} of this command. Choose another name.")
        taken[os.path.realpath(path)] = "another output"
