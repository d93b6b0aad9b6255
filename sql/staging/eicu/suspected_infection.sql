-- One row per start of an antibiotic that shows a suspicion of infection. Few of eICU's hospitals record
-- cultures. So beside an antibiotic with a culture, a course counts that went on for three days or until
-- the patient died, with an order running on each of those days.
WITH orders AS (
    SELECT
        stay.patienthealthsystemstayid AS admission_id,
        MINUTES_AFTER(stay.entered_at, drug.started) AS started_at,
        MINUTES_AFTER(stay.entered_at, GREATEST(drug.started, drug.stopped)) AS stopped_at
    FROM antibiotic_orders AS drug
    JOIN unit_stays AS stay ON stay.patientunitstayid = drug.patientunitstayid
),

days AS (
    SELECT DISTINCT admission_id, started_at, later.n_days, HOURS_AFTER(started_at, 24 * later.n_days) AS begins_at
    FROM orders
    CROSS JOIN (SELECT 1 AS n_days UNION ALL SELECT 2 UNION ALL SELECT 3) AS later
),

courses AS (
    SELECT later.admission_id, later.started_at
    FROM days AS later
    JOIN orders AS drug ON drug.admission_id = later.admission_id
    JOIN admissions AS admission ON admission.admission_id = later.admission_id
    WHERE admission.died_at < later.begins_at + INTERVAL '1' DAY AND admission.died_at > later.started_at
        OR (drug.started_at < later.begins_at + INTERVAL '1' DAY AND drug.stopped_at >= later.begins_at)
    GROUP BY later.admission_id, later.started_at
    HAVING COUNT(DISTINCT later.n_days) = 3
)

SELECT admission_id, antibiotic_at, MIN(suspected_at) AS suspected_at
FROM (
    SELECT * FROM antibiotics_with_cultures
    UNION ALL
    SELECT admission_id, started_at, started_at FROM courses
) AS suspicion
GROUP BY admission_id, antibiotic_at
