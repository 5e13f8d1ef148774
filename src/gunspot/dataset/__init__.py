"""Turn a folder of photos into classes, groups of copies and splits."""
