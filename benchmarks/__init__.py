"""nextbatch beside its peers. `python -m benchmarks --help` runs them all."""
