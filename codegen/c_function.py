"""Prints one checked function as C, with the names and comments of its Python source."""

import ast
import functools
import io
import tokenize
from collections import Counter

import numpy as np

from wattsplit.codegen import c_text
from wattsplit.codegen.c_symbols import Symbols
from wattsplit.controller.subset.ir import Expr, Function, Names, Statement
from wattsplit.controller.subset.types import NOTHING, ArrayType, RecordType, Scalar

_WRAPPING = {"+": "add", "-": "subtract", "*": "multiply", "<<": "shift_left"}
_SIGNS = {"and": "&&", "or": "||", "//": "/"}


@functools.lru_cache(maxsize=64)
def _comments(source: str) -> dict[int, str]:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    found = {each.start[0]: each.string.lstrip("# ") for each in tokens if each.type == tokenize.COMMENT}
    return {line: text for line, text in found.items() if not text.startswith(("noqa", "type:", "fmt:"))}


def _variables(statement: Statement) -> set[str]:
    return {each.value for each in statement.expressions() if each.op == "var"}


class FunctionPrinter:
    def __init__(self, function: Function, symbols: Symbols) -> None:
        self.function, self.symbols = function, symbols
        self.names = Names()
        self.comments = _comments(function.block.source)
        self.line = function.block.definition.lineno
        statements = [inner for each in function.body for inner in each.walk()]
        targets = [each.args[0] for each in statements if each.op in ("assign", "alias", "zeros")]
        self.assignments = Counter(each.value for each in targets if each.op == "var")
        self.types = {each.value: each.type for each in targets if each.op == "var"}
        mentions = Counter(each.value for each in function.expressions() if each.op == "var")
        self.unread = {name for name in [*function.arguments, *self.types] if mentions[name] == self.assignments[name]}
        self.written = self._written(statements)

    @staticmethod
    def _written(statements: list[Statement]) -> set[str]:
        """The pointers through which something is changed."""

        def root(place: Expr) -> str:
            return root(place.args[0]) if place.args else place.value

        written = {root(each.args[0]) for each in statements if each.op == "assign"}
        for call in (e for each in statements for arg in each.args for e in arg.walk() if e.op == "call"):
            pairs = zip(call.value.arguments, call.args, strict=True)
            written |= {root(arg) for name, arg in pairs if name in call.value.writes}
        for each in reversed(statements):
            if each.op == "alias" and each.args[0].value in written:
                written.add(root(each.args[1]))
        return written

    def _name(self, name: str) -> str:
        return self.names.get(name, c_text.identifier(name, self.symbols.prefix))

    def _declare(self, name: str, kind: Scalar | ArrayType | RecordType) -> str:
        if isinstance(kind, Scalar):
            return self.symbols.declare(kind, self._name(name))
        return self.symbols.pointer(kind, self._name(name), writable=name in self.written)

    def prototype(self) -> str:
        arguments = ", ".join(self._declare(name, kind) for name, kind in self.function.arguments.items())
        storage = "" if self.function in self.symbols.public else "static "
        result = self.symbols.type(self.function.result)
        return f"{storage}{result} {self.symbols.function(self.function)}({arguments or 'void'})"

    def doc(self) -> list[str]:
        return c_text.comment(ast.get_docstring(self.function.block.definition) or "")

    def definition(self, body: str | None = None) -> str:
        head = [*self.doc(), self.prototype(), "{"]
        if body is None:
            unused = [f"(void){self._name(name)};" for name in self.function.arguments if name in self.unread]
            lines = [*unused, *self._body(self.function.body, set(self.types))]
        else:
            lines = body.splitlines()
        return "\n".join([*head, *c_text.indented(lines), "}"])

    def _body(self, body: list[Statement], undeclared: set[str]) -> list[str]:
        """Each variable is declared in the innermost braces that hold all its uses."""
        lines, undeclared = [], undeclared - set(self.function.arguments)
        used = [_variables(each) for each in body]
        statements_using = Counter(name for names in used for name in names)
        for statement, names in zip(body, used, strict=True):
            notes = [self.comments[at] for at in range(self.line + 1, statement.line + 1) if at in self.comments]
            self.line = max(self.line, statement.line)
            lines += c_text.comment("\n".join(notes))
            fresh = names & undeclared
            undeclared -= fresh
            if statement.op in ("assign", "alias", "zeros") and fresh:
                lines += self._first_assignment(statement)
                continue
            # Used by several statements: before the first of them. Otherwise in the branch that uses it.
            here = {name for name in fresh if statements_using[name] > 1}
            for name in sorted(here):
                lines += self._early_declaration(name)
            lines += self._statement(statement, fresh - here)
        return lines

    def _early_declaration(self, name: str) -> list[str]:
        kind = self.types[name]
        is_array = any(e.op == "zeros" and e.args[0].value == name for s in self.function.body for e in s.walk())
        declaration = self.symbols.declare(kind, self._name(name)) if is_array else self._declare(name, kind)
        return [f"{declaration};"]

    def _first_assignment(self, statement: Statement) -> list[str]:
        target = statement.args[0]
        if statement.op == "zeros":
            return [*self._early_declaration(target.value), *self._statement(statement, set())]
        constant = "const " if self.assignments[target.value] == 1 and target.kind else ""
        line = f"{constant}{self._declare(target.value, target.type)} = {self._bare(statement.args[1])};"
        return [line, *self._mark_unread(target)]

    def _mark_unread(self, target: Expr) -> list[str]:
        return [f"(void){self._name(target.value)};"] if target.op == "var" and target.value in self.unread else []

    def _statement(self, statement: Statement, undeclared: set[str]) -> list[str]:
        op, args = statement.op, statement.args
        if op in ("assign", "alias"):
            kind, value = args[0].type, self._bare(args[1])
            if isinstance(kind, Scalar) and kind.kind == "int" and kind.storage != "int32":
                inner = args[1].args[0] if args[1].op == "narrow" else args[1]
                value = f"({self.symbols.type(kind)}){self._value(inner)}"
            return [f"{self._place(args[0])} = {value};", *self._mark_unread(args[0])]
        if op == "zeros":
            assert isinstance(args[0].type, ArrayType)
            at, zero = self.names.get(("index",), "k"), "0.0f" if str(args[0].type.element) == "float" else "0"
            loop = f"for (int32_t {at} = 0; {at} < {args[0].type.length}; {at}++) {{"
            return [loop, f"    {self._place(args[0])}[{at}] = {zero};", "}", f"(void){self._place(args[0])};"]
        if op == "evaluate":
            return [f"{'' if args[0].type is NOTHING else '(void)'}{self._value(args[0])};"]
        if op == "if":
            return self._if(statement, undeclared)
        if op == "for":
            return self._for(statement, undeclared)
        return [" ".join([op, *map(self._bare, args)]) + ";"]

    def _if(self, statement: Statement, undeclared: set[str]) -> list[str]:
        lines = [f"if ({self._bare(statement.args[0])}) {{", *c_text.indented(self._body(statement.body, undeclared))]
        rest = statement.otherwise
        if len(rest) == 1 and rest[0].op == "if":
            first, *others = self._if(rest[0], undeclared)
            closing = [] if rest[0].otherwise else ["} else {", "    /* No other case. */"]
            return [*lines, f"}} else {first}", *others[:-1], *closing, "}"]
        return [*lines, *(["} else {", *c_text.indented(self._body(rest, undeclared))] if rest else []), "}"]

    def _for(self, statement: Statement, undeclared: set[str]) -> list[str]:
        counter, start, stop, step = statement.args
        name, end, lines = self._name(counter.value), self._value(stop), []
        if stop.op != "const":
            end = self.names.get(statement, f"{name}_end")
            lines.append(f"const int32_t {end} = {self._bare(stop)};")
        advance = {1: f"{name}++", -1: f"{name}--"}.get(step.value, f"{name} += {step.value}")
        test = f"{name} {'<' if step.value > 0 else '>'} {end}"
        body = c_text.indented(self._body(statement.body, undeclared - {counter.value}))
        return [*lines, f"for (int32_t {name} = {self._bare(start)}; {test}; {advance}) {{", *body, "}"]

    def _place(self, expr: Expr) -> str:
        if expr.op == "var":
            return self._name(expr.value)
        if expr.op == "table":
            return self.symbols.table(expr.value)
        owner = expr.args[0]
        if expr.op == "index":
            return f"{self._place(owner)}[{self._bare(expr.args[1])}]"
        assert isinstance(owner.type, RecordType)
        return f"{self._place(owner)}{'->' if owner.op == 'var' else '.'}{self.symbols.member(owner.type, expr.value)}"

    def _constant(self, expr: Expr) -> str:
        with np.errstate(over="ignore"):
            value = np.float32(expr.value) if expr.kind == "float" else expr.value
        if not np.isfinite(value):
            bits = "0x7FC00000" if np.isnan(value) else ("0x7F800000" if value > 0 else "-0x800000")
            return f"{self.symbols.helper('float_from_bits')}({bits})"
        text = c_text.number(value)
        if expr.label:
            return self.symbols.macro(expr.label, text)
        return f"({text})" if text.startswith("-") else text

    def _value(self, expr: Expr) -> str:
        """The expression as an operand."""
        text = self._bare(expr)
        is_simple = expr.op in (
            "const",
            "var",
            "table",
            "field",
            "index",
            "call",
            "wrap",
            "float",
            "narrow",
            "primitive",
        )
        return text if is_simple else f"({text})"

    def _bare(self, expr: Expr) -> str:
        op, args, kind = expr.op, expr.args, expr.type
        if op == "const":
            return self._constant(expr)
        if op in ("var", "table", "field", "index"):
            if isinstance(kind, RecordType) and op != "var":
                return f"&{self._place(expr)}"
            is_narrow = isinstance(kind, Scalar) and kind.kind == "int" and kind.storage != "int32"
            return f"{'(int32_t)' if is_narrow else ''}{self._place(expr)}"
        if op == "call":
            return f"{self.symbols.function(expr.value)}({', '.join(map(self._bare, args))})"
        if op == "wrap":
            return f"{self.symbols.helper(_WRAPPING[args[0].op])}({', '.join(map(self._bare, args[0].args))})"
        if op == "primitive" and expr.value not in ("truncate", "quotient"):
            return f"{self.symbols.helper(expr.value)}({self._bare(args[0])})"
        if op in ("&", "|", "^") and args[1].op == "const" and not args[1].label and args[1].value > 9:
            return f"{self._value(args[0])} {op} 0x{args[1].value:X}"
        operands = [self._value(each) for each in args]
        forms = {
            "truncate": "(int32_t){}", "quotient": "({} / {})", "float": "(float){}", "int": "{} ? 1 : 0",
            "neg": "-{}", "not": "!{}", "~": "~{}", "select": "{} ? {} : {}",
        }  # fmt: skip
        form = forms.get(expr.value if op == "primitive" else op)
        return form.format(*operands) if form else f" {_SIGNS.get(op, op)} ".join(operands)
