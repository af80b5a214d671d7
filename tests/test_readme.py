"""The README's example runs, and prints what it says."""

from support.process import REPOSITORY, python


def test_the_example_prints_what_its_comment_says():
    example = (REPOSITORY / "README.md").read_text().partition("```python\n")[2].partition("```")[0]
    assert python("-c", example).stdout.strip() == example.rpartition("# ")[2].strip()
