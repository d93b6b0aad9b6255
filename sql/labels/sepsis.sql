-- One row per admission with Sepsis-3 in its first ICU stay: an antibiotic begun there on a
-- suspicion of infection, and a SOFA of 2 from 48 hours before that suspicion to 24 after.
-- It begins when both hold. An hour's SOFA counts from the hour's start, so that no row at risk
-- has seen the reading that made the label.
WITH suspicions AS (
    SELECT DISTINCT
        stay.admission_id, stay.time_zero, stay.entered_at, stay.ended_at, suspicion.suspected_at,
        HOURS_BETWEEN(stay.time_zero, suspicion.suspected_at) AS suspected_in
    FROM suspected_infection AS suspicion
    JOIN first_stays AS stay ON stay.admission_id = suspicion.admission_id
    WHERE suspicion.antibiotic_at >= stay.entered_at AND COALESCE(suspicion.antibiotic_at < stay.ended_at, TRUE)
)

SELECT
    suspicion.admission_id,
    1 AS label,
    MIN(GREATEST(suspicion.suspected_at, HOURS_AFTER(suspicion.time_zero, sofa.hour))) AS occurred_at
FROM suspicions AS suspicion
JOIN sofa ON sofa.admission_id = suspicion.admission_id
    AND sofa.hour + 1 > suspicion.suspected_in - 48 AND sofa.hour <= suspicion.suspected_in + 24
WHERE sofa.total >= 2 AND NOT sofa.as_known AND HOURS_AFTER(suspicion.time_zero, sofa.hour + 1) > suspicion.entered_at
    AND COALESCE(HOURS_AFTER(suspicion.time_zero, sofa.hour) < suspicion.ended_at, TRUE)
GROUP BY suspicion.admission_id
