"""The published claims about CompressARC."""
