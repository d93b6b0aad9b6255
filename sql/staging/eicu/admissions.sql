-- One row per hospital admission. A blank status at discharge is unknown.
SELECT
    patienthealthsystemstayid AS admission_id,
    uniquepid AS subject_id,
    MINUTES_AFTER(entered_at, hospitaladmitoffset) AS admitted_at,
    MINUTES_AFTER(entered_at, hospitaldischargeoffset) AS discharged_at,
    CASE WHEN LOWER(hospitaldischargestatus) = 'expired' THEN MINUTES_AFTER(entered_at, hospitaldischargeoffset) END AS died_at,
    CASE LOWER(hospitaldischargestatus) WHEN 'expired' THEN 1 WHEN 'alive' THEN 0 END AS died_in_hospital
FROM unit_stays
WHERE is_first
