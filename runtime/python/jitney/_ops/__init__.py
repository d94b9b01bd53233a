"""The built-in ops. tools/opgen writes `functions` and `table`."""
