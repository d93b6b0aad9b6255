"""The experiments of the EARLIEST thesis."""
