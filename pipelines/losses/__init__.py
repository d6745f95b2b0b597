"""The published claims about losses: replica targets, and the wrong-token loss."""
