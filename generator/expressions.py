"""Evaluates the Jinja expressions and strings that specs hold."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from rvvtune.generator.errors import UserError

_environment = jinja2.Environment(undefined=jinja2.StrictUndefined, optimized=False)
_environment.globals.update(min=min, max=max)
_expression = cache(_environment.compile_expression)
_template = cache(_environment.from_string)
_MISTAKES = (jinja2.TemplateError, ArithmeticError, TypeError, ValueError)


def evaluate(expression: str | int, names: Mapping[str, Any]) -> float:
    numbers = evaluate_list(expression, names)
    if len(numbers) != 1:
        raise UserError(f"{expression!r} must be one number")
    return numbers[0]


def evaluate_list(expression: str | int, names: Mapping[str, Any]) -> list[float]:
    """One number stands for a list of it."""
    try:
        value: Any = _expression(str(expression), undefined_to_none=False)(names)
        return [float(x) for x in (value if isinstance(value, list) and value else [value])]
    except _MISTAKES as error:
        raise UserError(f"in {expression!r}: {error}") from None


def expand(text: str, names: Mapping[str, Any]) -> str:
    if "{" not in text:
        return text
    try:
        return _template(text).render(names)
    except _MISTAKES as error:
        raise UserError(f"in {text!r}: {error}") from None
