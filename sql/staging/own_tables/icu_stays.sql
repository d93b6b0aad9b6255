-- One row per stay. Each stay is an admission of its own.
SELECT
    stay_id,
    stay_id AS admission_id,
    subject_id,
    start_time AS entered_at,
    end_time AS left_at,
    age,
    -- Any other code stays as it is: whether 0 is female is the hospital's to know.
    CASE
        WHEN sex IN ('f', 'female', 'woman') THEN 'female'
        WHEN sex IN ('m', 'male', 'man') THEN 'male'
        ELSE NULLIF(sex, 'na')
    END AS sex,
    -- One spelling for names that differ in letter case alone.
    MIN(care_unit) OVER (PARTITION BY LOWER(care_unit)) AS care_unit,
    MIN(hospital) OVER (PARTITION BY LOWER(hospital)) AS hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM raw.stays
