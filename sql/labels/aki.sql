-- One row per first stay: did kidney injury begin by its end? The label is unknown if nothing in the
-- stay could have shown one: neither urine with a weight, nor a creatinine with an earlier one.
SELECT
    stay.admission_id,
    CASE WHEN MAX(staged.stage) > 0 THEN 1 WHEN MAX(IF(staged.timed_at >= stay.entered_at AND staged.can_show_injury, 1, 0)) = 1 THEN 0 END
        AS label,
    MIN(IF(staged.stage > 0, staged.timed_at, NULL)) AS occurred_at
FROM first_stays AS stay
LEFT JOIN kdigo_stages AS staged ON staged.admission_id = stay.admission_id
GROUP BY stay.admission_id
