-- One row per record of a death, with its admission if it names one. `is_date` means that the time of
-- day is unknown. A source that records deaths has its own file of this name.
SELECT subject_id, admission_id, discharged_at AS died_at, FALSE AS is_date
FROM recorded_admissions
WHERE FALSE
