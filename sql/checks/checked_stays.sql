-- One row per ICU stay, with the facts that validation checks.
SELECT
    stay.stay_id,
    CAST(stay.age AS DOUBLE) AS age,
    admission.admission_id IS NOT NULL AS has_admission,
    stay.entered_at IS NOT NULL AS has_entry_time,
    stay.entered_at > DATE_TRUNC('day', stay.entered_at) AS has_time_of_day,
    stay.left_at >= stay.entered_at AS is_in_time_order,
    wrong.stay_id IS NULL AS has_likely_end
FROM icu_stays AS stay
LEFT JOIN (SELECT DISTINCT admission_id, subject_id FROM admissions) AS admission
    ON admission.admission_id = stay.admission_id AND admission.subject_id = stay.subject_id
LEFT JOIN (
    SELECT DISTINCT earliest.stay_id
    FROM first_stays AS earliest
    JOIN stay_ends AS extent ON extent.admission_id = earliest.admission_id
    WHERE extent.has_wrong_end
) AS wrong ON wrong.stay_id = stay.stay_id
