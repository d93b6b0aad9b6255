"""The experiments of the CALCHAS paper."""
