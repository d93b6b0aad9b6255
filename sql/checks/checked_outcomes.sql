-- One row, with the counts of labels that validation checks.
SELECT
    COUNT(*) AS n_rows,
    IF($has_unknown_outcomes, 0, COUNT(*) - COUNT(outcome.label)) AS n_blank,
    COUNT(*) FILTER (WHERE outcome.label NOT IN (0, 1)) AS n_miscoded,
    COUNT(*) FILTER (WHERE outcome.label = 1 AND outcome.occurred_at IS NULL) AS n_untimed,
    COUNT(*) FILTER (WHERE outcome.label = 0 AND outcome.occurred_at IS NOT NULL) AS n_timed_negatives,
    COUNT(*) FILTER (WHERE outcome.occurred_at < stay.entered_at) AS n_before_start,
    COUNT(*) FILTER (WHERE outcome.occurred_at > stay.left_at AND $follow_up_days = 0) AS n_after_end,
    COUNT(*) FILTER (
        WHERE $follow_up_days = 0 AND extent.ended_at IS NULL
            AND HOURS_BETWEEN(extent.last_known_at, outcome.occurred_at) > $longest_silence
    ) AS n_far_outside
FROM outcomes AS outcome
LEFT JOIN first_stays AS stay ON stay.admission_id = outcome.admission_id
LEFT JOIN stay_ends AS extent ON extent.admission_id = outcome.admission_id
