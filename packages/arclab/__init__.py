"""The command, the run store, executors and tracking."""
