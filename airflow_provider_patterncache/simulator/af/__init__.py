"""An Asset Framework database held in memory. Nothing here knows about HTTP."""
