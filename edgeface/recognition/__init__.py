"""Image in, faces out; frame in, events out. No sockets and no clock."""
