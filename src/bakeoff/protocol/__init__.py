"""The steps of the protocol, by name."""
