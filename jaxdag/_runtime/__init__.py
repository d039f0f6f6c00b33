"""Where and how jobs run: devices, hosts, checkpoints, progress and limits."""
