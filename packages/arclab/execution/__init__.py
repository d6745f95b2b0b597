"""What every method gets: the run store, resuming, workers and time limits. Nothing here imports a model."""
