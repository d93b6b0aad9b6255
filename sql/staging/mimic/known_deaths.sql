-- One row per record of a death. `dod` has those after discharge too, from a public register.
SELECT subject_id, died_at, is_date FROM recorded_deaths
UNION ALL
SELECT subject_id, DATE_TRUNC('day', dod), TRUE FROM raw.patients WHERE dod IS NOT NULL
