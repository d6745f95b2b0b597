"""The sections of `params.yaml`. Each has a file of its own, so that a stage depends on no other's."""
