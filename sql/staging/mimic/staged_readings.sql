-- One row per reading of a catalogued variable. MIMIC keeps only final values.
-- Readings go by admission, because many rows lack an ICU stay's id.
SELECT *, CAST(NULL AS TIMESTAMP) AS replaced_at
FROM (
    SELECT * FROM charted_readings
    UNION ALL SELECT * FROM oxygen_readings
    UNION ALL SELECT * FROM output_readings
    UNION ALL SELECT * FROM course_readings
    UNION ALL SELECT * FROM order_readings
    UNION ALL
    SELECT
        result.admission_id,
        result.charted_at,
        -- A result is known from the first time that it stood in either table.
        LEAST(result.stored_at, copy.stored_at) AS stored_at,
        result.variable,
        result.value,
        result.unit,
        result.note
    FROM lab_results AS result
    LEFT JOIN (
        SELECT admission_id, variable, value, drawn_at, MIN(stored_at) AS stored_at
        FROM copied_results
        GROUP BY admission_id, variable, value, drawn_at
    ) AS copy
        ON copy.admission_id = result.admission_id AND copy.variable = result.variable
        AND copy.value = result.value AND copy.drawn_at = result.charted_at
) AS reading
