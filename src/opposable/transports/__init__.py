"""One folder a platform, each behind `contract.Transport`."""
