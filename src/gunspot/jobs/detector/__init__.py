"""`gunspot tune --task detect`: what it does differently from tuning a classifier."""
