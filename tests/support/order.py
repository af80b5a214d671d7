"""What the tests of sorting and selection share."""

import twinarrow as ta
from support.compare import to_arrow

# Around a subgroup and a bitmap word, and then past what a GPU sorts in one launch.
LENGTHS = [0, 1, 33, 64, 4200]
# Enough rows that the CPU selects with a sample.
SAMPLED = 40_000


def rows_to_sample(device):
    """The same for any device. An emulated GPU is too slow for that, so it samples only under `tiny-tiles`."""
    return {"cpu": 600_000, "metal-emulated": 3000}.get(device, 6_400_000)


def on_cpu(function, *args, **options):
    """Stands for the `run` fixture in sweeps that would compile too many kernels."""
    with ta.device("cpu"):
        return to_arrow(function(*args, **options))
