import os

import pytest
from hypothesis import settings

import jaxdag
from jaxdag._runtime import placement

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Many tests start a process, and each would otherwise compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(params=["cpu", "gpu-layout"])
def layout(request):
    """Runs a test with the CPU's kernels, and with an accelerator's on the GPU or else the CPU."""
    with jaxdag.use_device(request.param), placement.placed(placement.current()):
        yield request.param
