"""The experiments of chapter 4 of the EARLIEST thesis."""
