"""Networks, their cut into a frozen trunk and a trainable tail, and export."""
