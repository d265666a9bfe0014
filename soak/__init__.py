"""The long reliability runs: `python -m soak [PARTS]`."""
