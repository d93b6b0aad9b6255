-- One row per period with one weight. An admission's first weight also holds before it was taken,
-- so this is for labels, and never for an input. A mistyped weight would make ample urine look
-- scant, so a weight must suit an adult, their height and their other weights.
WITH sizes AS (
    SELECT admission_id, timed_at, variable, value, MAX(IF(variable = 'height' AND value BETWEEN 130 AND 220, value / 100, NULL))
        OVER (PARTITION BY admission_id) AS metres
    FROM clocked_readings
    WHERE variable IN ('weight', 'height') AND NOT as_known
),

possible AS (
    SELECT
        size.admission_id, size.timed_at, size.value AS kg,
        ROW_NUMBER() OVER (PARTITION BY size.admission_id ORDER BY size.value) AS place,
        COUNT(*) OVER (PARTITION BY size.admission_id) AS n
    FROM sizes AS size
    JOIN first_stays AS stay ON stay.admission_id = size.admission_id
    WHERE size.variable = 'weight' AND size.value <= 300 AND (
        stay.age < 16 OR (size.value >= 25 AND COALESCE(size.value / (size.metres * size.metres) BETWEEN 13 AND 90, TRUE))
    )
),

-- Of two that disagree, the lower is kept, since it can make no injury.
compared AS (
    SELECT *, MAX(IF(2 * place IN (n, n + 1), kg, NULL)) OVER (PARTITION BY admission_id) AS median_kg
    FROM possible
),

weighed AS (
    SELECT admission_id, timed_at, MAX(kg) AS kg
    FROM compared
    WHERE kg BETWEEN median_kg / 1.8 AND median_kg * 1.8
    GROUP BY admission_id, timed_at
)

SELECT
    admission_id,
    kg,
    CASE WHEN ROW_NUMBER() OVER in_order > 1 THEN timed_at END AS started_at,
    LEAD(timed_at) OVER in_order AS ended_at
FROM weighed
WINDOW in_order AS (PARTITION BY admission_id ORDER BY timed_at)
