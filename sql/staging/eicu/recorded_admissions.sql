-- One row per hospital admission. A blank status at discharge is unknown.
SELECT
    patienthealthsystemstayid AS admission_id,
    uniquepid AS subject_id,
    MINUTES_AFTER(entered_at, hospitaladmitoffset) AS admitted_at,
    MINUTES_AFTER(entered_at, hospitaldischargeoffset) AS discharged_at,
    CASE LOWER(hospitaldischargestatus) WHEN 'expired' THEN 1 WHEN 'alive' THEN 0 END AS discharged_dead
FROM unit_stays
WHERE is_first
