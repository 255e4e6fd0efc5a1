"""The manual's links lead somewhere, and its tutorial works as printed."""

import re

from support import ROOT, is_vector, share_objects, shell

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/*/README.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
WORD = re.compile(r"\bn=\d+|(?<![=,])\b[a-z]\w+")


def anchors(text):
    """As GitHub makes them from the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE):
        words = re.sub(r"\]\(.*?\)", "", heading.lower())
        found.append(re.sub(r"[^\w -]", "", words).replace(" ", "-"))
    return {f"{x}-{n}" if (n := found[:i].count(x)) else x for i, x in enumerate(found)}


def local_links(page):
    """Each as its text, the file that it leads to, and its anchor."""
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        link
        for link, file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file.read_text()))
    ]


def test_broken_links_are_found(tmp_path):
    (tmp_path / "b.md").write_text("# A core's `x.toml`\n## Same\n## Same\n```sh\n# Code\n```\n")
    sound = ["b.md", "b.md#a-cores-xtoml", "b.md#same-1", "#top", "https://example.org/#x"]
    broken = ["c.md", "b.md#code", "b.md#same-2", "#same"]
    links = "".join(f"[`text`]({link})\n" for link in sound + broken)
    (tmp_path / "a.md").write_text(f"# Top\n`a[i](x)`\n{links}")
    assert broken_links(tmp_path / "a.md") == broken


def test_every_link_and_anchor_resolves():
    assert [f"{x.relative_to(ROOT)}: {link}" for x in PAGES for link in broken_links(x)] == []


def test_the_readme_lists_every_page():
    listed = {file for _, file, _ in local_links(ROOT / "README.md")}
    assert {*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")} - listed == {ROOT / "README.md"}


def test_the_tutorial_works_as_printed(tmp_path):
    share_objects(tmp_path)
    after_installing = (ROOT / "docs/tutorial.md").read_text().split("\n## ", 2)[2]
    printed, targets, emulated = "", [], []
    for language, text in FENCED.findall(after_installing):
        if language == "c":
            (tmp_path / "main.c").write_text(text)
        elif language == "sh":
            printed = shell(text, tmp_path)
            emulated += re.findall(r"^qemu-riscv64 (.*)", text, re.MULTILINE)
        elif text.startswith("target: "):
            assert printed == text
            targets.append(text.split()[1])
        else:  # An excerpt of a table, whose figures and winners may change.
            assert {*WORD.findall(text)} <= {*WORD.findall(printed)}
    assert targets == ["spacemit-k1", "generic", "portable"]

    for arguments in emulated:
        shell(f"qemu-riscv64 -d in_asm -D log {arguments}", tmp_path)
        blocks = re.findall(r"IN: \w*f32_exp\w*\n((?:.+\n)+)", (tmp_path / "log").read_text())
        assert any(map(is_vector, re.findall(r"^0x\w+: +(\w+)", "".join(blocks), re.MULTILINE)))
    assert emulated
