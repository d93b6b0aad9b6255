-- No row: eICU charts a running infusion again and again, and gives no course its end.
SELECT admission_id, charted_at AS started_at, charted_at AS ended_at, stored_at, variable, value
FROM charted_courses
WHERE FALSE
