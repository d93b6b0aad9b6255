-- One row per admission with a positive MRSA screening swab, taken at any time in the admission.
SELECT DISTINCT admission_id
FROM cultures
WHERE organism_id = 80293
