-- One row per stay whose patient enters an ICU during it, or in the six hours after it. The transfer is
-- when they leave the ward. A stay in an ICU matches itself, and so is an existing case.
SELECT ward.admission_id, 1 AS label, MIN(LEAST(icu.entered_at, ward.left_at)) AS occurred_at
FROM icu_stays AS ward
JOIN icu_stays AS icu ON icu.subject_id = ward.subject_id
WHERE NAMES_AN_ICU(icu.care_unit)
    AND icu.entered_at >= ward.entered_at AND COALESCE(icu.entered_at <= ward.left_at + INTERVAL '6' HOUR, TRUE)
GROUP BY ward.admission_id
