-- One row per stay, for a task that the source labels itself. `label` is the column that the task names.
SELECT
    stay.stay_id AS admission_id,
    stay.label,
    CASE
        WHEN stay.onset_is_date IS DISTINCT FROM 1 THEN stay.onset
        WHEN admission.died_in_hospital = 1 THEN admission.died_at
        -- Any other outcome with only a date counts from that day's start, so that no hour at risk comes after it.
        WHEN stay.start_time < stay.onset + INTERVAL '1' DAY THEN GREATEST(stay.onset, stay.start_time)
        ELSE stay.onset
    END AS occurred_at
FROM raw.stays AS stay
LEFT JOIN admissions AS admission ON admission.admission_id = stay.stay_id
