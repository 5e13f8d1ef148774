"""What the pages and servers share: a loopback server, and guards against other sites."""
