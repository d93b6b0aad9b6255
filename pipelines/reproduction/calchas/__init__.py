"""The waveform experiment of the CALCHAS paper, and what the paper leaves open."""
