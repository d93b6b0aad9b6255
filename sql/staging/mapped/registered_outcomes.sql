-- One row per stay in which a row of the task's own table falls. An outcome with only a date counts
-- from that day's start, unless it is a death, which `admissions` times.
SELECT stay.admission_id, 1 AS label, MIN(GREATEST(entry.time, stay.entered_at)) AS occurred_at
FROM icu_stays AS stay
JOIN raw.register AS entry ON entry.subject_id = stay.subject_id
WHERE NOT $task_is_death AND COALESCE(entry.time <= stay.left_at, TRUE)
    AND IF(entry.is_date = 1, stay.entered_at < entry.time + INTERVAL '1' DAY, stay.entered_at <= entry.time)
GROUP BY stay.admission_id
UNION ALL
SELECT admission_id, 1, died_at
FROM admissions
WHERE died_in_hospital = 1
