-- One row per stay with a vasopressor running at time zero or later, and when that began.
-- An infusion has a reading every hour. Dobutamine is an inotrope, and does not count.
SELECT stay.admission_id, 1 AS label, MIN(GREATEST(drug.timed_at, stay.entered_at)) AS occurred_at
FROM clocked_readings AS drug
JOIN first_stays AS stay ON stay.admission_id = drug.admission_id
WHERE drug.variable IN ('norepinephrine', 'epinephrine', 'dopamine', 'phenylephrine', 'vasopressin')
    AND drug.value > 0 AND NOT drug.as_known
    AND drug.timed_at > GREATEST(stay.time_zero, stay.entered_at) - INTERVAL '1' HOUR
    AND COALESCE(drug.timed_at < stay.ended_at, TRUE)
GROUP BY stay.admission_id
