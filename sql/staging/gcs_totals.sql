-- One row per time at which all three parts of the GCS were charted, and no total. With a tube there
-- is no verbal score, and so no total.
WITH parts AS (
    SELECT part.*
    FROM gcs_parts AS part
    JOIN catalogue_variables AS known ON known.variable = part.variable
    WHERE part.value BETWEEN known.low AND known.high
),

summed AS (
    SELECT
        eye.admission_id,
        eye.charted_at,
        GREATEST(eye.stored_at, verbal.stored_at, motor.stored_at, eye.charted_at) AS stored_at,
        eye.value + verbal.value + motor.value AS value,
        LEAST(eye.replaced_at, verbal.replaced_at, motor.replaced_at) AS replaced_at
    FROM parts AS eye
    JOIN parts AS verbal ON verbal.admission_id = eye.admission_id AND verbal.charted_at = eye.charted_at
    JOIN parts AS motor ON motor.admission_id = eye.admission_id AND motor.charted_at = eye.charted_at
    WHERE eye.variable = 'gcs_eye' AND verbal.variable = 'gcs_verbal' AND motor.variable = 'gcs_motor'
),

-- A total that is charted later takes the sum's place from then on.
standing AS (
    SELECT summed.admission_id, summed.charted_at, summed.stored_at, summed.value,
        LEAST(summed.replaced_at, total.stored_at) AS replaced_at
    FROM summed
    LEFT JOIN (
        SELECT admission_id, charted_at, MIN(GREATEST(stored_at, charted_at)) AS stored_at
        FROM parts
        WHERE variable = 'gcs'
        GROUP BY admission_id, charted_at
    ) AS total ON total.admission_id = summed.admission_id AND total.charted_at = summed.charted_at
)

SELECT
    admission_id, charted_at, stored_at, 'gcs' AS variable, value,
    CAST(NULL AS TEXT) AS unit, CAST(NULL AS TEXT) AS note, replaced_at
FROM standing
WHERE COALESCE(stored_at < replaced_at, TRUE)
