-- One row per stay under study. Time zero is the start of its hospital admission.
SELECT *, admitted_at AS time_zero
FROM chosen_stays
