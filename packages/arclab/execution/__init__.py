"""What every method shares: the run store, and the workers that runs are spread over."""
