"""The study. A stage of `dvc.yaml` is the module of the same name, in one of the folders here."""
