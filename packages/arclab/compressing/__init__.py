"""Runs of CompressARC: what decides one, what it stores, and how it goes on."""
