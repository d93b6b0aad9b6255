-- One row per record of a death, in hospital or after it.
SELECT subject_id, died_at, is_date
FROM recorded_deaths
