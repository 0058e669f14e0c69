"""The wire format, sockets, keys and subscribers."""
