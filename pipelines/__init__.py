"""The study: a module for each stage of `dvc.yaml`."""
