-- One row per admission with kidney injury by the end of its first ICU stay.
SELECT admission_id, 1 AS label, MIN(timed_at) AS occurred_at
FROM kdigo_stages
WHERE stage > 0
GROUP BY admission_id
