"""Executors that are set up for one job: a decode step, or a forward pass of varying length."""
