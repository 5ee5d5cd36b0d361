"""Times each interface beside the alternatives. ``make bench`` runs it."""
