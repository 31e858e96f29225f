"""Each link, anchor and path in the manual leads somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FOLDERS = ("backends", "docs", "examples", "format", "frontend", "tests", "tools")
# Each file and folder, with a slash before it, so that any tail of its path can be matched.
PATHS = [f"/{x.relative_to(ROOT).as_posix()}" for top in FOLDERS for x in (ROOT / top).rglob("*")]

FENCED = re.compile(r"^```.*?^```", re.M | re.S)
CODE = re.compile(r"`[^`]+`")
LINK = re.compile(r"\]\(([^)\s]+)\)")
# A path from the root or from a package, or one that ends in a folder and a Python file.
PATH = re.compile(
    rf"(?<![\w/.-])(?:(?:{'|'.join(FOLDERS)}|graphflow_\w+|graphflow/_src|_src)(?:/[\w.-]*\w)+"
    r"|(?<=`)(?:\w+/)+\w+\.pyi?(?=`))"
)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings}


def is_broken(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or (bool(anchor) and anchor not in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_paths(page):
    text = page.read_text("utf-8")
    links = LINK.findall(CODE.sub("", FENCED.sub("", text)))
    assert [x for x in links if "://" not in x and is_broken(page, x)] == []
    if page.name != "CHANGELOG.md":  # which also names what is gone
        assert [x for x in PATH.findall(text) if not any(y.endswith(f"/{x}") for y in PATHS)] == []
