"""One module for each kind of source. Each defines `KINDS`, its subclasses of `Source`."""
