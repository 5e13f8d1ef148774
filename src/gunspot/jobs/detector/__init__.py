"""What tuning a detector does differently from tuning a classifier."""
