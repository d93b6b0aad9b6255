-- One row per unit stay that ended in death.
SELECT
    uniquepid AS subject_id,
    patienthealthsystemstayid AS admission_id,
    MINUTES_AFTER(entered_at, COALESCE(unitdischargeoffset, hospitaldischargeoffset)) AS died_at,
    FALSE AS is_date
FROM unit_stays
WHERE LOWER(unitdischargestatus) = 'expired' AND entered_at IS NOT NULL
