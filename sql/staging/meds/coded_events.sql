-- One row per event that may name one of MIMIC-IV's items. Charted items are coded LAB too, and have
-- a stay's id. A laboratory result is LAB//ITEMID//UNIT at its draw, or in later editions
-- LAB//RESULT//ITEMID//UNIT at the time that it was stored.
SELECT
    *,
    SPLIT_PART(code, '//', IF(code LIKE 'LAB//RESULT//%' OR code LIKE 'PROCEDURE//%', 3, 2)) AS item,
    SPLIT_PART(code, '//', IF(code LIKE 'LAB//RESULT//%', 4, 3)) AS valueuom,
    CASE
        WHEN code LIKE 'SUBJECT_FLUID_OUTPUT//%' THEN 'output'
        WHEN code LIKE 'INFUSION%' THEN 'infusion'
        WHEN code LIKE 'PROCEDURE//%' THEN 'procedure'
        WHEN code LIKE 'LAB//RESULT//%' OR icustay_id IS NULL THEN 'lab'
        ELSE 'chart'
    END AS place
FROM raw.data
WHERE REGEXP_MATCHES(code, '^(LAB|SUBJECT_FLUID_OUTPUT|INFUSION_START|INFUSION_END|PROCEDURE//START|PROCEDURE//END)//')
    AND code NOT LIKE 'LAB//SPECIMEN_COLLECTED//%'
