"""Optimizers, tasks and the one training loop."""
