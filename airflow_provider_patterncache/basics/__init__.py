"""Small tools that belong to no subject: the clock, wording, threads and slices."""
