"""The study's view of CompressARC's runs: their histories, weights and samples."""
