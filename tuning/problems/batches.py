"""benchdnn's batch files, which list descriptors."""

import re
from pathlib import Path

from rvvtune.generator.documents import blaming, read_text
from rvvtune.generator.errors import UserError


def read_batch(path: Path) -> list[str]:
    texts = _read(path, set())
    if not texts:
        raise UserError(f"{path}: there is no problem in it")
    return texts


def _read(path: Path, seen: set[Path]) -> list[str]:
    lines = read_text(path).splitlines()
    # A second reading would add nothing, or never end.
    if path.resolve() in seen:
        return []
    seen.add(path.resolve())
    texts = []
    continued = ""
    for number, line in enumerate(lines, 1):
        for part in re.findall(r'#.*|(?:"[^"]*"|[^\s#])+', line):
            if part.startswith("#"):
                continue
            word, continued = continued + part, ""
            if word.endswith("\\"):
                continued = word[:-1]
            elif word.startswith("--batch="):
                name = word.removeprefix("--batch=")
                with blaming(f"{path}:{number}"):
                    texts += _read(Path(name) if Path(name).is_file() else path.parent / name, seen)
            elif not word.startswith("--"):
                texts.append(word)
            elif word != "--reset":
                raise UserError(f"{path}:{number}: {word} is an option; only problems are read")
    return [*texts, continued] if continued else texts
