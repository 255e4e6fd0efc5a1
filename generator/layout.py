"""Indents and wraps rendered C, so that emitting needs no formatter."""

import re

from rvvtune.generator.comments import with_wrapped_comments

WIDTH = 100
NOTHING = "\0"  # marks a macro that expanded to nothing, whose line is then dropped
LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_BREAK = re.compile(r'"(?:\\.|[^"\\])*"|[(\[{]|[)\]}]|, | (?:[-+*]?=|&&|\|\||[?:+-]) ')


def tidy(text: str) -> str:
    lines: list[str] = []
    macro: list[str] = []  # the lines so far of a macro's body
    depth = 0
    continued = False
    for line in map(str.strip, text.splitlines()):
        if not line:
            if lines and lines[-1] and not lines[-1].endswith("{"):
                lines.append("")
        elif line.startswith("#"):
            lines.append(line)
            macro = []
        elif lines and lines[-1].endswith("\\"):
            lines.append(_macro_indent(macro, line) + line)
            macro.append(LITERAL.sub('""', line).rstrip("\\ "))
        elif line.startswith("//"):
            lines.append("  " * depth + line)
        else:
            code = LITERAL.sub('""', line) if '"' in line or "'" in line else line
            code = code.partition("//")[0].rstrip()
            if code.startswith("}") and not lines[-1]:
                lines.pop()
            outdent = code.startswith(("}", "case ", "default:"))
            lines += _wrap(line, "  " * (depth - outdent), continued and not outdent)
            depth += code.count("{") - code.count("}")
            continued = not code.endswith((";", "{", "}", ":")) and (
                not code.endswith(",") or continued or code.count("(") > code.count(")")
            )
    return "\n".join(with_wrapped_comments(lines, WIDTH)).strip("\n") + "\n"


def without_nothing(text: str) -> str:
    lines = text.splitlines(keepends=True)
    kept = (x for x in lines if NOTHING not in x or x.replace(NOTHING, "").strip())
    return "".join(kept).replace(NOTHING, "")


def _macro_indent(earlier: list[str], line: str) -> str:
    code = "".join(earlier)
    depth = 1 + code.count("{") - code.count("}") - line.startswith("}")
    continued = code.endswith("=") or code.count("(") > code.count(")")
    return "  " * depth + "    " * continued


def _wrap(line: str, indent: str, continued: bool) -> list[str]:
    lines: list[str] = []
    rest = indent + "    " * continued + line
    while len(rest) > WIDTH and "//" not in rest and (cut := _best_break(rest)):
        lines.append(rest[:cut].rstrip())
        rest = indent + "    " + rest[cut:]
    return [*lines, rest]


def _best_break(line: str) -> int:
    """Prefers a break that leaves a last line that fits, then the least nested, then the last."""
    indent = len(line) - len(line.lstrip())
    depth = 0
    choices = []
    for match in _BREAK.finditer(line):
        token, cut = match[0], match.end()
        if cut > WIDTH:
            break
        depth += (token in "([{") - (token in ")]}")
        after_call = token == "(" and line[cut - 2 : cut - 1].isalnum()
        if token.endswith(" ") or after_call:
            finishes = indent + 4 + len(line) - cut <= WIDTH
            if finishes or cut > indent + 24:
                stub = len(line) - cut < 12
                choices.append((finishes, not stub, -depth, not after_call, cut))
    return max(choices)[-1] if choices else 0
