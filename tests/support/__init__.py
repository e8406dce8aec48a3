"""What tests and benchmarks share: servers, worker processes, data and faults."""

import os


def need(present, reason):
    """Skip for a missing tool or data set, except in CI, where everything must run."""
    import pytest

    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
