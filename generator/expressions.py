"""Evaluates the Jinja expressions and strings that specs hold."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2

from rvvtune.generator.errors import UserError

_environment = jinja2.Environment(undefined=jinja2.StrictUndefined, optimized=False)
_environment.globals.update(min=min, max=max)
_expression = cache(_environment.compile_expression)
_template = cache(_environment.from_string)


@contextmanager
def _evaluating(text: str | int) -> Iterator[None]:
    """Whatever a user's expression raises is their mistake."""
    try:
        yield
    except Exception as error:
        # The SyntaxError is Python's, about the code that Jinja has made.
        is_deep = isinstance(error, RecursionError | SyntaxError)
        cause = "it is nested too deeply" if is_deep else str(error) or type(error).__name__
        shown = repr(text) if len(str(text)) <= 200 else f"{str(text)[:200]!r}..."
        raise UserError(f"in {shown}: {cause}") from None


def evaluate(expression: str | int, names: Mapping[str, Any]) -> float:
    numbers = evaluate_list(expression, names)
    if len(numbers) != 1:
        raise UserError(f"{expression!r} must be one number")
    return numbers[0]


def evaluate_list(expression: str | int, names: Mapping[str, Any]) -> list[float]:
    """One number stands for a list of it."""
    with _evaluating(expression):
        value: Any = _expression(str(expression), undefined_to_none=False)(names)
        numbers = [float(x) for x in (value if isinstance(value, list) and value else [value])]
        if not all(map(math.isfinite, numbers)):
            raise UserError("it is not a finite number")
        return numbers


def expand(text: str, names: Mapping[str, Any]) -> str:
    if "{" not in text:
        return text
    with _evaluating(text):
        return _template(text).render(names)
