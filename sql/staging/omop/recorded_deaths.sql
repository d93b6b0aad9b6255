-- One row per patient who died. Midnight stands for a time that is not known.
SELECT
    person_id AS subject_id,
    CAST(NULL AS BIGINT) AS admission_id,
    COALESCE(death_datetime, death_date) AS died_at,
    IS_MIDNIGHT(COALESCE(death_datetime, death_date)) AS is_date
FROM raw.death
WHERE COALESCE(death_datetime, death_date) IS NOT NULL
