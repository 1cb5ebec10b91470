"""Names, comments and numbers as C text. Nothing that a user wrote can leave its place."""

import re
import textwrap
import unicodedata

import numpy as np

_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield
    compl complex concept const const_cast consteval constexpr constinit continue decltype default defined delete do
    double dynamic_cast else enum errno explicit export extern false far float for friend goto i386 if imaginary inline
    int interface linux long main mips mutable namespace near new noexcept noreturn not not_eq nullptr offsetof
    operator or or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof
    small sparc static static_assert static_cast stderr stdin stdout struct sun switch template this thread_local throw
    true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor
    xor_eq""".split()  # noqa: SIM905
)


def snake_case(name: str) -> str:
    """Lower-case ASCII letters, digits and single underscores."""
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()).strip("_") or "x"


def identifier(name: str, prefix: str) -> str:
    """A name for a variable or a member that is no keyword, macro or type of C, of C++ or of the export."""
    plain = re.fullmatch(r"[a-z](?:_?[a-z0-9])*", name) and not name.endswith("_t") and name not in _RESERVED
    if plain and not name.startswith(f"{prefix}_"):
        return name
    safe = f"v_{snake_case(name)}" if prefix != "v" else f"w_{snake_case(name)}"
    return f"{safe}v" if safe.endswith("_t") else safe


def comment(text: str) -> list[str]:
    """Lines of one C comment, in ASCII, without anything that could end it, nest it or splice lines."""
    text = unicodedata.normalize("NFKD", text).encode("ascii", "replace").decode()
    text = re.sub(r"[^ -~\n]|\\", " ", text)
    text = re.sub(r"(?<=[*/])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
    lines = [part for line in text.strip().splitlines() for part in textwrap.wrap(line, 112) or [""]]
    if len(lines) <= 1:
        return [f"/* {line} */" for line in lines]
    return [f"/* {lines[0]}", *(f" * {line}".rstrip() for line in lines[1:]), " */"]


def number(value: object) -> str:
    """A bool, an int32, or the shortest finite float32 literal that reads back exactly."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return "INT32_MIN" if value == -(2**31) else str(value)
    text = str(np.float32(value))  # type: ignore[arg-type]
    return f"{text}f"


def wrapped_list(values: list[str], indent: str = "    ") -> list[str]:
    return textwrap.wrap(
        ", ".join(values), 120, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]
