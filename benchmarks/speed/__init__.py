"""CPU, memory and latency: `python -m benchmarks.speed`."""
