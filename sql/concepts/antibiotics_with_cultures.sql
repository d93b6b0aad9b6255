-- One row per start of an antibiotic that has a culture in the 72 hours before it or the 24 after.
-- Infection was suspected at the earlier of the two (Seymour and others, 2016).
SELECT
    drug.admission_id,
    drug.timed_at AS antibiotic_at,
    LEAST(drug.timed_at, MIN(culture.timed_at)) AS suspected_at
FROM clocked_readings AS drug
JOIN clocked_readings AS culture ON culture.admission_id = drug.admission_id
    AND culture.timed_at BETWEEN drug.timed_at - INTERVAL '72' HOUR AND drug.timed_at + INTERVAL '24' HOUR
WHERE drug.variable = 'antibiotic' AND drug.value > 0 AND NOT drug.as_known
    AND culture.variable = 'culture' AND culture.value > 0 AND NOT culture.as_known
GROUP BY drug.admission_id, drug.timed_at
