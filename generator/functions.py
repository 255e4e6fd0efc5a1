"""The functions that a template declares.

    {% function attribute ~ " static void", name ~ "_tile", "size_t n, float *y" %}
      ...
    {% endfunction %}

`{% function signature %}` declares the one with the kernel's signature. Macros pass text to one
another, so a declaration travels as marks in that text until the whole template is rendered.
"""

import re
from dataclasses import dataclass

from jinja2 import Environment, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser

from rvvtune.generator.constants import declare_named
from rvvtune.generator.errors import UserError
from rvvtune.generator.uncommenting import code_of

# A variant is rendered once, under this name, and renamed wherever it is used.
VARIANT_NAME = "rvvtune_variant"
_MARKED = re.compile("\2([^\2-\4]*)\3([^\2-\4]*)\3([^\2-\4]*)\4")


@dataclass(frozen=True)
class Definition:
    name: str
    comment: str  # the lines above it
    head: str  # up to the closing parenthesis
    body: str  # between the braces

    @property
    def role(self) -> str:
        """What follows the variant's name, such as _edge. Empty for the kernel itself."""
        return self.name.removeprefix(VARIANT_NAME)

    @property
    def is_inline(self) -> bool:
        return "RVVK_INLINE" in self.head.split()

    @property
    def code(self) -> str:
        return f"{self.head} {{\n{self.body}}}"


class FunctionTag(Extension):
    tags = {"function"}  # noqa: RUF012 (as Jinja declares it)

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        environment.filters["_as_function"] = _marked

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        parts = [parser.parse_expression()]
        while parser.stream.skip_if("comma"):
            parts.append(parser.parse_expression())
        if len(parts) not in (1, 3):
            parser.fail("function takes `signature`, or specifiers, a name and parameters", line)
        body = parser.parse_statements(("name:endfunction",), drop_needle=True)
        # Unlike a call block, a filter block leaves `caller` to the macro around it.
        mark = nodes.Filter(None, "_as_function", parts, [], None, None)
        return nodes.FilterBlock(body, mark).set_lineno(line)


def _marked(body: str, specifiers: str, name: str = "", parameters: str = "") -> str:
    if "\2" in body:
        raise UserError("a function is declared inside another")
    head = (f"{specifiers} {name}({parameters})" if name else specifiers).strip()
    return f"\2{name or VARIANT_NAME}\3{head}\3{declare_named(head, body)}\4\n"


def without_marks(text: str) -> str:
    return _MARKED.sub(lambda match: Definition(match[1], "", match[2], match[3]).code, text)


def declared_in(text: str) -> list[Definition]:
    """In order, or none if the text holds any code besides them, since that may rely on them."""
    parts = _MARKED.split(text)
    between, names, heads, bodies = (parts[start::4] for start in range(4))
    if any(map(code_of, between)):
        return []
    comments = [x.strip() and x.strip() + "\n" for x in between]
    return [*map(Definition, names, comments, heads, bodies)]
