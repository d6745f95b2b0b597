"""What every method gets: the run store, resuming, workers and time limits. Nothing here imports a model.

`method.py` is the interface. `lab.py` hands jobs to `dispatch.py`, and `job.py` is one job's way through it.
"""
