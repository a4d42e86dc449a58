"""How many mistakes hamgate makes, beside its peers. Run `python -m benchmarks.accuracy --help`."""
