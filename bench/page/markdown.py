"""Numbers and tables as the page prints them."""

from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """Three figures, and no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}" if value >= 0.001 else f"{value:.5f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left. A column that no row fills is left out."""
    body = list(rows)
    kept = [place for place in range(len(header)) if any(row[place] for row in body)]
    rule = ["---" if place < left else "--:" for place in range(len(header))]
    lines = (" | ".join(row[place] for place in kept) for row in (header, rule, *body))
    return "\n".join(f"| {line} |" for line in lines) if kept else "Not measured."
