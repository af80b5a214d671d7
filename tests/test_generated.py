"""The stubs and the reference page say what the registry does."""

from scripts.generate import generated


def test_generated_files_are_current():
    stale = [str(path) for path, text in generated().items() if path.read_text() != text]
    assert stale == [], "run: .venv/bin/python scripts/generate.py"
