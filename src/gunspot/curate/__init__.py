"""Find what is wrong with a set of photos, and let a person decide about it."""
