"""What users write: patterns, caches and consumers' settings. No network and no SQL."""
