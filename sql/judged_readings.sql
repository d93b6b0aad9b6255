-- One row per reading, in the catalogue's unit, with its time and any reason to drop it.
WITH converted AS (
    SELECT
        reading.*,
        known.low,
        known.high,
        known.low_is_valid,
        known.high_is_valid,
        known.usual_low,
        known.usual_high,
        COALESCE(known.is_vital_sign, FALSE) AS is_vital_sign,
        COALESCE(known.is_amount, FALSE) AS is_amount,
        known.variable IS NOT NULL AND reading.unit IS NOT NULL AND unit.unit IS NULL AS has_unknown_unit,
        CASE
            WHEN known.variable IS NULL THEN reading.value
            -- Where two scales cannot overlap, the value itself says which one it is on.
            WHEN reading.value BETWEEN known.scale_low AND known.scale_high
                THEN (reading.value - known.scale_zero) * known.scale_factor
            WHEN known.scale_low IS NOT NULL AND reading.value > known.low
                AND (reading.value < known.high OR (reading.value = known.high AND known.high_is_valid))
                THEN reading.value
            WHEN reading.unit IS NULL THEN (reading.value - known.stated_zero) * known.stated_factor
            ELSE (reading.value - unit.zero) * unit.factor
        END AS amount
    FROM readings AS reading
    LEFT JOIN catalogue_variables AS known ON known.variable = reading.variable
    LEFT JOIN catalogue_units AS unit ON unit.variable = reading.variable AND unit.unit = reading.unit
)

SELECT
    admission_id,
    charted_at,
    stored_at,
    replaced_at,
    CASE
        WHEN charted_at IS NULL THEN NULL
        -- A ward cannot act on a value before someone has entered it.
        WHEN $times_by_when_known AND stored_at > charted_at THEN stored_at
        ELSE charted_at
    END AS known_at,
    variable,
    amount AS value,
    unit,
    is_vital_sign,
    is_amount,
    has_unknown_unit,
    amount <> value AS is_converted,
    amount > 0 AND (amount < usual_low OR amount > usual_high) AS is_unusual,
    note,
    CASE
        WHEN note IN ('marked as an error', 'a copy', 'not arterial', 'not mapped', 'irrigant', 'a withdrawal', 'no unit') THEN note
        WHEN amount IS NULL THEN 'no number'
        WHEN amount < low OR (amount = low AND NOT low_is_valid)
            OR amount > high OR (amount = high AND NOT high_is_valid)
            -- A variable beyond the catalogue has no range, but must fit the hourly sums.
            OR ABS(amount) >= 1e12 THEN 'out of range'
    END AS dropped_because
FROM converted
