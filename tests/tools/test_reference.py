"""The pages that come from the code are current."""

from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "tools" / "reference.py"


def test_the_generated_pages_are_current(python):
    # In a process of its own, since other tests define ops.
    source = f"""if True:
        import runpy
        pages = runpy.run_path({str(SCRIPT)!r})["pages"]()
        print(len(pages), [page.name for page, text in pages.items() if page.read_text() != text])
    """
    done = python("-c", source)
    assert done.stdout == "2 []\n", done.stderr or "Run `python tools/reference.py`"
