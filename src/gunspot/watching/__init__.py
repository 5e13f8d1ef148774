"""Cameras, alarms, events, their delivery, and the server that shows them."""
