"""What the tests of sorting and selection share."""

import twinarrow as ta
from support.compare import to_arrow

# Enough rows that the CPU, and then a GPU, selects with a sample.
SAMPLED, SAMPLED_ON_GPUS = 40_000, 530_000


def on_cpu(function, *args, **options):
    """Stands for the `run` fixture in sweeps that would compile too many kernels."""
    with ta.device("cpu"):
        return to_arrow(function(*args, **options))
