"""Parse, call, print. A job is imported only when it runs."""
