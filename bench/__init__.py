"""twinarrow beside its peers. `python -m bench --help` lists the options, and docs/benchmarking.md has the method."""
