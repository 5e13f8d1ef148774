"""Getting events to brokers and webhooks, at least once and in order."""
