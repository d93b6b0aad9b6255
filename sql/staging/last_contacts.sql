-- One row per admission for which the source says until when its outcomes were looked for.
SELECT admission_id, discharged_at AS followed_until
FROM recorded_admissions
WHERE FALSE
