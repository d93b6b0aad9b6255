-- One row per reading that earns points in a part of SOFA (Vincent and others, 1996).
WITH ratios AS (
    -- An arterial gas goes with the latest FiO2 of the four hours up to it.
    SELECT
        gas.admission_id, gas.as_known, gas.timed_at, LEAST(gas.replaced_at, oxygen.replaced_at) AS replaced_at,
        gas.value / oxygen.value AS ratio,
        RANK() OVER (PARTITION BY gas.admission_id, gas.as_known, gas.timed_at ORDER BY oxygen.timed_at DESC) AS recency
    FROM clocked_readings AS gas
    JOIN clocked_readings AS oxygen ON oxygen.admission_id = gas.admission_id AND oxygen.as_known = gas.as_known
        AND oxygen.timed_at BETWEEN gas.timed_at - INTERVAL '4' HOUR AND gas.timed_at
    WHERE gas.variable = 'pao2' AND oxygen.variable = 'fio2' AND COALESCE(oxygen.replaced_at > gas.timed_at, TRUE)
),

scored AS (
    SELECT gas.admission_id, gas.as_known, gas.timed_at, gas.replaced_at, 'respiration' AS part, CASE
        WHEN ratio < 100 AND period.started_at IS NOT NULL THEN 4
        WHEN ratio < 200 AND period.started_at IS NOT NULL THEN 3
        WHEN ratio < 300 THEN 2
        WHEN ratio < 400 THEN 1
    END AS points
    FROM ratios AS gas
    LEFT JOIN ventilation AS period ON period.admission_id = gas.admission_id AND period.as_known = gas.as_known
        AND gas.timed_at >= period.started_at AND gas.timed_at < period.ended_at
    WHERE gas.recency = 1

    UNION ALL
    SELECT
        admission_id, as_known, timed_at, replaced_at,
        CASE variable
            WHEN 'platelets' THEN 'coagulation' WHEN 'bilirubin' THEN 'liver'
            WHEN 'gcs' THEN 'cns' WHEN 'creatinine' THEN 'renal' ELSE 'cardiovascular'
        END AS part,
        CASE variable
            WHEN 'platelets' THEN CASE WHEN value < 20 THEN 4 WHEN value < 50 THEN 3 WHEN value < 100 THEN 2 WHEN value < 150 THEN 1 END
            WHEN 'bilirubin' THEN CASE WHEN value >= 12 THEN 4 WHEN value >= 6 THEN 3 WHEN value >= 2 THEN 2 WHEN value >= 1.2 THEN 1 END
            WHEN 'gcs' THEN CASE WHEN value < 6 THEN 4 WHEN value < 10 THEN 3 WHEN value < 13 THEN 2 WHEN value < 15 THEN 1 END
            WHEN 'creatinine' THEN CASE WHEN value >= 5 THEN 4 WHEN value >= 3.5 THEN 3 WHEN value >= 2 THEN 2 WHEN value >= 1.2 THEN 1 END
            WHEN 'mean_bp' THEN CASE WHEN value < 70 THEN 1 END
            WHEN 'dobutamine' THEN CASE WHEN value > 0 THEN 2 END
            WHEN 'dopamine' THEN CASE WHEN value > 15 THEN 4 WHEN value > 5 THEN 3 WHEN value > 0 THEN 2 END
            ELSE CASE WHEN value > 0.1 THEN 4 WHEN value > 0 THEN 3 END
        END AS points
    FROM clocked_readings
    WHERE variable IN (
        'platelets', 'bilirubin', 'gcs', 'creatinine', 'mean_bp', 'dobutamine', 'dopamine', 'epinephrine', 'norepinephrine'
    )

    UNION ALL
    SELECT admission_id, as_known, timed_at, NULL AS replaced_at, 'renal' AS part, CASE
        WHEN ml_24 * 24 < 200 * hours_24 THEN 4
        WHEN ml_24 * 24 < 500 * hours_24 THEN 3
    END AS points
    FROM urine_output
    WHERE hours_24 BETWEEN 22 AND 30
)

SELECT * FROM scored WHERE points IS NOT NULL
