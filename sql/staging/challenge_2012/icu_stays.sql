-- One row per record. Each is one patient's only stay, and all start at the same made-up time.
SELECT
    recordid AS stay_id,
    recordid AS admission_id,
    recordid AS subject_id,
    -- The record's first row, which names it, is at 00:00.
    MIN(time) AS entered_at,
    -- Every stay lasted 48 hours or more, and its end is not given.
    CAST(NULL AS TIMESTAMP) AS left_at,
    MAX(CASE WHEN parameter = 'age' THEN NULLIF(value, -1) END) AS age,
    MAX(CASE
        WHEN parameter = 'gender' AND value = 0 THEN 'female'
        WHEN parameter = 'gender' AND value = 1 THEN 'male'
    END) AS sex,
    MAX(CASE
        WHEN parameter = 'icutype' AND value = 1 THEN 'Coronary care'
        WHEN parameter = 'icutype' AND value = 2 THEN 'Cardiac surgery recovery'
        WHEN parameter = 'icutype' AND value = 3 THEN 'Medical'
        WHEN parameter = 'icutype' AND value = 4 THEN 'Surgical'
    END) AS care_unit,
    CAST(NULL AS TEXT) AS hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM raw.records
GROUP BY recordid
