-- One row per ICU stay, with its ids alone.
SELECT stay_id, subject_id, admission_id
FROM icu_stays
