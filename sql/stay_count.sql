-- One row: the most ICU stays that an admission has.
SELECT CAST(COALESCE(MAX(n), 1) AS INTEGER) AS most
FROM (SELECT COUNT(*) AS n FROM icu_stays WHERE entered_at IS NOT NULL AND admission_id IS NOT NULL GROUP BY admission_id) AS counted
