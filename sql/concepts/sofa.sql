-- One row per first stay, clock and hour with a SOFA above 0. Each part is at its worst of the 24
-- hours up to that hour's end, and one that was not measured in them has no points.
WITH worst AS (
    SELECT
        stay.admission_id, scored.as_known, scored.part,
        CAST(FLOOR(HOURS_BETWEEN(stay.time_zero, scored.timed_at)) AS INTEGER) AS earned_in,
        CAST(FLOOR(HOURS_BETWEEN(stay.time_zero, scored.replaced_at)) AS INTEGER) AS corrected_in,
        CAST(FLOOR(HOURS_BETWEEN(stay.time_zero, stay.began_at)) AS INTEGER) AS begins_in,
        MAX(scored.points) AS points
    FROM sofa_points AS scored
    JOIN first_stays AS stay ON stay.admission_id = scored.admission_id
    WHERE scored.timed_at >= stay.began_at - INTERVAL '23' HOUR
        AND scored.timed_at < COALESCE(stay.ended_at + INTERVAL '1' HOUR, stay.time_zero + INTERVAL '10' YEAR)
    GROUP BY 1, 2, 3, 4, 5, 6
),

-- Points count for 24 hours, or until the reading is corrected or the same points are earned again.
spans AS (
    SELECT
        *,
        LEAST(earned_in + 24, corrected_in, LEAD(earned_in) OVER (
            PARTITION BY admission_id, as_known, part, points, corrected_in ORDER BY earned_in
        )) - 1 AS counts_until
    FROM worst
),

counted AS (
    SELECT admission_id, as_known, part, points, UNNEST(GENERATE_SERIES(GREATEST(earned_in, begins_in), counts_until)) AS hour
    FROM spans
    WHERE counts_until >= GREATEST(earned_in, begins_in)
),

parts AS (
    SELECT
        admission_id, as_known, CAST(hour AS INTEGER) AS hour,
        MAX(IF(part = 'respiration', points, 0)) AS respiration,
        MAX(IF(part = 'coagulation', points, 0)) AS coagulation,
        MAX(IF(part = 'liver', points, 0)) AS liver,
        MAX(IF(part = 'cardiovascular', points, 0)) AS cardiovascular,
        MAX(IF(part = 'cns', points, 0)) AS cns,
        MAX(IF(part = 'renal', points, 0)) AS renal
    FROM counted
    GROUP BY admission_id, as_known, hour
)

SELECT *, respiration + coagulation + liver + cardiovascular + cns + renal AS total
FROM parts
