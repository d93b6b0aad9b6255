-- One row per admission: the first of several outcomes. Without any, it is unknown if one of them is.
SELECT
    admission_id,
    CASE WHEN MAX(label) <> 0 THEN MAX(label) WHEN COUNT(label) = COUNT(*) THEN MIN(label) END AS label,
    CASE
        WHEN MAX(IF(label = 1 AND occurred_at IS NULL, 1, 0)) = 1 THEN NULL
        ELSE COALESCE(MIN(IF(label = 1, occurred_at, NULL)), MIN(occurred_at))
    END AS occurred_at
FROM outcome_parts
GROUP BY admission_id
