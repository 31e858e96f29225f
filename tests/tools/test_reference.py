"""The pages that come from the code are current."""

from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "tools" / "reference.py"


def test_the_generated_pages_are_current(python):
    # In a process of its own, since other tests define ops.
    source = f"""if True:
        import runpy
        pages = runpy.run_path({str(SCRIPT)!r})["pages"]()
        print([page.name for page, text in pages.items() if page.read_text("utf-8") != text])
        print(sorted(page.name for page in pages if page.parent.name == "api"))
    """
    done = python("-c", source)
    on_disk = sorted(page.name for page in (SCRIPT.parents[1] / "docs" / "api").iterdir())
    assert done.stdout == f"[]\n{on_disk}\n", done.stderr or "Run `python tools/reference.py`"
