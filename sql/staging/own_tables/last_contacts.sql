-- One row per stay, with until when its outcomes were looked for.
SELECT stay_id AS admission_id, followed_until
FROM raw.stays
