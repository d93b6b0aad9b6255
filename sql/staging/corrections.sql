-- One row per version of a reading that can be corrected, with when the next version replaced it.
-- `versioned_readings` has those of one reading under one `event_id`. A version with no value
-- withdraws the reading.
WITH in_order AS (
    SELECT
        *,
        ROW_NUMBER() OVER versions > 1 AS is_correction,
        value IS NOT DISTINCT FROM LAG(value) OVER versions AND unit IS NOT DISTINCT FROM LAG(unit) OVER versions
            AND charted_at IS NOT DISTINCT FROM LAG(charted_at) OVER versions AS is_repeat
    FROM versioned_readings
    WINDOW versions AS (PARTITION BY admission_id, event_id, variable ORDER BY known_time NULLS FIRST, position)
),

changes AS (
    SELECT
        *,
        IF(LEAD(position) OVER versions IS NULL, NULL, GREATEST(stored_at, LEAD(stored_at) OVER versions)) AS replaced_at,
        FIRST_VALUE(stored_at) OVER versions AS first_stored_at,
        COALESCE(charted_at, FIRST_VALUE(charted_at) OVER versions) < MAX(charted_at) OVER as_known AS has_newer_reading
    FROM in_order
    WHERE IF(is_correction, NOT is_repeat, NOT is_blank)
    WINDOW
        versions AS (PARTITION BY admission_id, event_id, variable ORDER BY known_time NULLS FIRST, position),
        as_known AS (PARTITION BY admission_id, variable ORDER BY stored_at)
),

-- An hour that has passed keeps its value. The correction becomes its own hour's value, unless it
-- would push a newer reading aside or count an amount twice.
timed AS (
    SELECT
        change.*,
        change.is_correction AND change.value IS NULL AS is_withdrawal,
        change.is_correction AND FLOOR(HOURS_BETWEEN(stay.time_zero, change.stored_at))
            > FLOOR(HOURS_BETWEEN(stay.time_zero, change.first_stored_at))
            AND change.first_stored_at >= HOURS_AFTER(stay.time_zero, -$lookback_hours) AS is_in_later_hour,
        change.has_newer_reading OR COALESCE(known.is_amount, FALSE) AS is_outdated
    FROM changes AS change
    LEFT JOIN first_stays AS stay ON stay.admission_id = change.admission_id
    LEFT JOIN catalogue_variables AS known ON known.variable = change.variable
),

-- Values are carried forward, so a withdrawal brings back the reading before it.
restated AS (
    SELECT
        earlier.admission_id, earlier.charted_at, withdrawal.stored_at, earlier.variable, earlier.value,
        earlier.unit, earlier.replaced_at,
        RANK() OVER (
            PARTITION BY earlier.admission_id, earlier.variable, withdrawal.stored_at ORDER BY earlier.charted_at DESC
        ) AS recency
    FROM changes AS earlier
    JOIN (SELECT * FROM timed WHERE is_withdrawal AND is_in_later_hour AND NOT is_outdated) AS withdrawal
        ON withdrawal.admission_id = earlier.admission_id AND withdrawal.variable = earlier.variable
    WHERE earlier.value IS NOT NULL AND earlier.stored_at <= withdrawal.stored_at
        AND COALESCE(earlier.replaced_at > withdrawal.stored_at, TRUE)
)

SELECT
    admission_id, charted_at, stored_at, variable, value, unit,
    CASE
        WHEN is_withdrawal THEN 'a withdrawal'
        WHEN is_in_later_hour AND is_outdated THEN 'a late correction'
        ELSE note
    END AS note,
    replaced_at
FROM timed
UNION ALL
SELECT admission_id, charted_at, stored_at, variable, value, unit, 'restated', replaced_at
FROM restated
WHERE recency = 1
