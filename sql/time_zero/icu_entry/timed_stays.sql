-- One row per stay under study. Time zero is its start.
SELECT *, entered_at AS time_zero
FROM chosen_stays
