"""Where and how jobs run: devices, hosts, checkpoints, progress and limits."""

from jaxdag._runtime import forks  # noqa: F401  It must see every fork.
