"""A consumer's runs: calling its function for each window, and keeping its progress."""
