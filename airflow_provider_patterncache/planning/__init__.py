"""Which windows a consumer gets next, from its state and the time. No network and no SQL."""
