"""The verdicts and the report, and what an experiment writes its claims and sections with."""
