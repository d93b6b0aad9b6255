-- One row per eligible admission, through its first ICU stay.
SELECT stay_id, subject_id, label, admission_id, age, sex, care_unit, hours_to_outcome
FROM screening
WHERE left_out_because IS NULL
