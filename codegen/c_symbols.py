"""The file-scope names of one translation: types, constants, tables, functions and the primitives' helpers."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from wattsplit.codegen import c_text
from wattsplit.controller.subset.ir import Function, Names, Table
from wattsplit.controller.subset.types import NOTHING, ArrayType, Field, RecordType, Scalar, Type
from wattsplit.inputs.params import Param

_HELPERS = {
    "raw_bits": "static int32_t {name}(float value)\n{{\n    union {{ float value; int32_t bits; }} both;\n"
    "    both.value = value;\n    return both.bits;\n}}",
    "float_from_bits": "static float {name}(int32_t bits)\n{{\n    union {{ float value; int32_t bits; }} both;\n"
    "    both.bits = bits;\n    return both.value;\n}}",
    **{
        name: f"/* Wraps on overflow. */\nstatic int32_t {{name}}(int32_t a, int32_t b)\n{{{{\n"
        f"    const uint32_t wrapped = (uint32_t)a {sign} (uint32_t)b;\n    return (int32_t)wrapped;\n}}}}"
        for name, sign in [("add", "+"), ("subtract", "-"), ("multiply", "*"), ("shift_left", "<<")]
    },
}


class Symbols:
    """Each method returns a name and notes its definition, so that only what is used gets printed."""

    def __init__(self, prefix: str, public: Mapping[Function, str], reserved: tuple[str, ...]) -> None:
        self.prefix, self.public = prefix, public
        self.names = Names([*public.values(), *reserved, f"{prefix.upper()}_H"])
        self.records: dict[RecordType, str] = {}
        self.enums: dict[type[IntEnum], str] = {}
        self.macros: dict[str, str] = {}
        self.tables: dict[str, str] = {}
        self.helpers: dict[str, str] = {}
        self._members: dict[RecordType, Names] = {}

    def _name(self, key: Any, wanted: str) -> str:
        return self.names.get(key, f"{self.prefix}_{wanted}")

    def function(self, function: Function) -> str:
        return self.public.get(function) or self._name(function, c_text.snake_case(function.block.name))

    def helper(self, wanted: str) -> str:
        name = self._name(("helper", wanted), wanted)
        self.helpers[name] = _HELPERS[wanted].format(name=name)
        return name

    def _macro_name(self, label: str, text: str) -> str:
        return self.names.get((label, text), f"{self.prefix}_{c_text.snake_case(label)}".upper())

    def macro(self, label: str, text: str) -> str:
        name = self._macro_name(label, text)
        self.macros[name] = f"#define {name} ({text})"
        return name

    def enum(self, kind: type[IntEnum]) -> None:
        lines = c_text.comment(f"{kind.__name__}: {vars(kind).get('__doc__') or 'named values.'}")
        for each in kind:
            lines.append(f"#define {self._macro_name(f'{kind.__name__}.{each.name}', str(each.value))} ({each.value})")
        self.enums[kind] = "\n".join(lines)

    def table(self, table: Table) -> str:
        name = self._name(table, c_text.snake_case(table.name))
        if name not in self.tables:
            values = c_text.wrapped_list([c_text.number(each) for each in table.values])
            self.tables[name] = "\n".join([f"static const {self.declare(table.type, name)} = {{", *values, "};"])
        return name

    def member(self, owner: RecordType, name: str) -> str:
        self.type(owner)
        return self._members[owner].get(name, name)

    def type(self, kind: Scalar | RecordType) -> str:
        if isinstance(kind, Scalar):
            if kind.enum:
                self.enum(kind.enum)
            return "void" if kind is NOTHING else (f"{kind.storage}_t" if kind.kind == "int" else kind.kind)
        name = self._name(kind, f"{c_text.snake_case(kind.name)}_t")
        if kind not in self.records:
            members = self._members[kind] = Names()
            lines = [
                line
                for each in kind.fields.values()
                for line in self._field(each, members.get(each.name, c_text.identifier(each.name, self.prefix)))
            ]
            body = c_text.indented(lines or ["uint8_t unused;"])
            self.records[kind] = "\n".join([*c_text.comment(kind.doc), "typedef struct {", *body, f"}} {name};"])
        return name

    def _field(self, field: Field, name: str) -> list[str]:
        declaration, note = f"{self.declare(field.type, name)};", ""
        if param := field.mark(Param):
            note = (
                param.meaning
                if field.type.dtype.kind == "b"
                else f"{param.meaning}; {param.low:g} to {param.high:g} {param.unit}"
            )
        elif isinstance(field.type, Scalar) and field.type.enum:
            note = f"a {field.type.enum.__name__}"
        lines = c_text.comment(note)
        return [f"{declaration} {lines[0]}"] if len(lines) == 1 else [*lines, declaration]

    def declare(self, kind: Type, name: str) -> str:
        if isinstance(kind, ArrayType):
            return f"{self.type(kind.element)} {name}[{kind.length}]"
        return f"{self.type(kind)} {name}"

    def pointer(self, kind: ArrayType | RecordType, name: str, *, writable: bool) -> str:
        target = self.type(kind.element if isinstance(kind, ArrayType) else kind)
        return f"{'' if writable else 'const '}{target} *{name}"

    def initialiser(self, kind: Type, value: Any) -> list[str]:
        """Lines of a braced initialiser for a value in numpy memory."""
        if isinstance(kind, Scalar):
            return [c_text.number(value)]
        if isinstance(kind, ArrayType) and isinstance(kind.element, Scalar):
            return ["{", *c_text.wrapped_list([c_text.number(each) for each in value]), "}"]
        if isinstance(kind, ArrayType):
            parts = [("", self.initialiser(kind.element, each)) for each in value]
        else:
            parts = [
                (f".{self.member(kind, name)} = ", self.initialiser(each.type, value[name]))
                for name, each in kind.fields.items()
            ]
        lines = [line for label, inner in parts for line in (label + "\n".join(inner) + ",").split("\n")]
        return ["{", *c_text.indented(lines or ["0"]), "}"]
