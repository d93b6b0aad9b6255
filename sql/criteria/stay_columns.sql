-- One row per stay under study, with the columns that every source has. `stay_details` has a source's own.
SELECT
    stay.stay_id, admission.subject_id, stay.admission_id, stay.age, stay.sex, stay.care_unit, stay.hospital,
    stay.entered_at AS start_time, stay.ended_at AS end_time, stay.time_zero_hour,
    HOURS_BETWEEN(admission.admitted_at, stay.entered_at) AS hours_before_icu,
    HOURS_BETWEEN(stay.entered_at, stay.ended_at) AS length_of_stay_hours,
    admission.died_in_hospital
FROM first_stays AS stay
LEFT JOIN admissions AS admission ON admission.admission_id = stay.admission_id
