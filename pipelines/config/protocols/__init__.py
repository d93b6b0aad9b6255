"""One module for each protocol, named after it. Each defines a `PROTOCOL`."""
