-- One row per eligible admission, through its first ICU stay.
-- `positives` is the study's file in labels/.
SELECT
    screened.stay_id,
    screened.subject_id,
    CASE WHEN positive.admission_id IS NULL THEN 0 ELSE 1 END AS label,
    screened.admission_id,
    -- Ages over 89 are pooled, as MIMIC hides them.
    CASE WHEN screened.age > 89 THEN 90 ELSE screened.age END AS age
FROM screening AS screened
LEFT JOIN positives AS positive ON positive.admission_id = screened.admission_id
WHERE screened.left_out_because IS NULL
