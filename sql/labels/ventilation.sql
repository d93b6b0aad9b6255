-- One row per stay with invasive ventilation at time zero or later, and when that began.
SELECT stay.admission_id, 1 AS label, MIN(GREATEST(period.started_at, stay.entered_at)) AS occurred_at
FROM ventilation AS period
JOIN first_stays AS stay ON stay.admission_id = period.admission_id
WHERE NOT period.as_known AND period.ended_at > GREATEST(stay.time_zero, stay.entered_at)
    AND COALESCE(period.started_at < stay.ended_at, TRUE)
GROUP BY stay.admission_id
