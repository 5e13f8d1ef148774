"""Training scenes that look like a camera's, put together from web photos and from frames."""
