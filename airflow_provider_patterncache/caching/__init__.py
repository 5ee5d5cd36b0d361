"""Building, publishing and serving caches."""
