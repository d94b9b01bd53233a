"""The executor's graphs, set up for one job: a decode step, or a pass of varying length."""
