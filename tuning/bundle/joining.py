"""Joins the small files of a bundle, so that a reader has few to open."""

import re
from collections.abc import Collection, Mapping
from functools import cache

from rvvtune.generator.includes import included_by, inline

# Size queries are a few lines, and belong beside their kernel.
_SIZE_QUERIES = re.compile(r"_(?:sizes?|queries)(?=\.c$)")
# Every bundle with these has the driver, and they are read together.
_WITH_THE_DRIVER = ("rvvk_product.c", "rvvk_scratch.c", "rvvk_shares.c")
_INCLUDES = re.compile(r'(?m)(?:^#include "[^"]+"\n)+')
_GUARD = re.compile(r"(?s)#ifndef (\w+)\n#define \1\n\n?(.*)#endif  // \1\n\Z")
_UNUSED = """\
// Inline functions from headers are now in the main file, where clang warns of the unused ones.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunused-function"
#endif
"""


def with_small_files_joined(files: Mapping[str, str], kept: Collection[str]) -> dict[str, str]:
    """Those that are `kept` stay as they are."""
    joined = dict(files)
    for name in sorted(files.keys() - kept):
        home = "rvvk_driver.c" if name in _WITH_THE_DRIVER else _SIZE_QUERIES.sub("", name)
        if home != name and home in files and home not in kept:
            joined[home] += "\n" + joined.pop(name)
    joined = _without_repeated_includes(joined, kept)
    while found := _header_of_one_file(joined, kept):
        header, home = found
        joined[home] = _with_header(home, joined[home], header, joined.pop(header))
        joined = _without_repeated_includes(joined, kept)
    return joined


def as_single_file(files: Mapping[str, str]) -> dict[str, str]:
    headers = {name: (text, None) for name, text in files.items() if name != "rvvk.h"}
    seen: set[str] = set()
    parts = [inline((text, None), headers.get, seen) for x, text in files.items() if x[-2:] == ".c"]
    return {"rvvk.h": files["rvvk.h"], "rvvk.c": _tight("\n".join([_UNUSED, *parts]))}


def _with_header(name: str, text: str, header: str, content: str) -> str:
    content = _GUARD.sub(r"\2", content)
    if name.endswith(".h"):
        return text.replace(_include(header), f"\n{content}\n")
    # A .c file keeps its includes together at the top.
    includes = "".join(map(_include, included_by(content)))
    body = content.replace(includes, "")
    before, _, after = text.partition(_include(header))
    others, _, rest = f"\n{after}".partition("\n\n")
    unused = _UNUSED * (_UNUSED in rest or "static inline" in body)
    top = before + includes + others.lstrip("\n")
    return "\n\n".join([top, unused, body, rest.replace(_UNUSED, "")])


def _header_of_one_file(files: Mapping[str, str], kept: Collection[str]) -> tuple[str, str] | None:
    """A header that only one file includes, and that file."""
    for header in sorted(files.keys() - kept):
        homes = [name for name, text in files.items() if header in included_by(text)]
        if len(homes) == 1 and homes[0] not in kept and _include(header) in files[homes[0]]:
            return header, homes[0]
    return None


def _without_repeated_includes(files: Mapping[str, str], kept: Collection[str]) -> dict[str, str]:
    """A file need not include what it has already, by way of another header."""

    @cache
    def brought_by(name: str) -> frozenset[str]:
        direct = included_by(files[name]) if name in files and name not in kept else ()
        return frozenset(direct).union(*map(brought_by, direct))

    def pruned(text: str) -> str:
        had: set[str] = set()

        def prune(block: re.Match[str]) -> str:
            headers = included_by(block[0])
            had.update(*map(brought_by, headers))
            new = [header for header in dict.fromkeys(headers) if header not in had]
            had.update(headers)
            return "".join(map(_include, new))

        return _tight(_INCLUDES.sub(prune, text))

    return {name: text if name in kept else pruned(text) for name, text in files.items()}


def _include(header: str) -> str:
    return f'#include "{header}"\n'


def _tight(text: str) -> str:
    return text if "\n\n\n" not in text else re.sub(r"\n{3,}", "\n\n", text)
