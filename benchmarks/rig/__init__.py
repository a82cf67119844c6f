"""What the speed and scaling benchmarks share."""
