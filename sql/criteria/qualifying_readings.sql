-- One row per valid reading that meets a threshold. A ward acts on a value until it is corrected.
SELECT admission_id, known_at
FROM judged_readings
WHERE variable = $variable AND dropped_because IS NULL AND note IS DISTINCT FROM 'restated'
    AND (replaced_at IS NULL OR ($times_by_when_known AND replaced_at > known_at))
    AND value >= $at_least AND value <= $at_most
