"""twinarrow beside its peers. `python -m bench --help` lists the options, and docs/benchmarks.md gives the method."""
