"""The one place where work meets devices, hosts and checkpoints; see docs/scaling.md."""
