-- One row per ICU stay, with the facts that validation checks.
SELECT
    stay.stay_id,
    CAST(stay.age AS DOUBLE) AS age,
    admission.admission_id IS NOT NULL AS has_admission,
    stay.entered_at IS NOT NULL AS has_entry_time,
    stay.entered_at > DATE_TRUNC('day', stay.entered_at) AS has_time_of_day,
    stay.left_at >= stay.entered_at AS is_in_time_order
FROM icu_stays AS stay
LEFT JOIN (SELECT DISTINCT admission_id, subject_id FROM admissions) AS admission
    ON admission.admission_id = stay.admission_id AND admission.subject_id = stay.subject_id
