-- One row per entry of the respiratory therapists that gives an FiO2 or a flow, or shows whether the
-- patient is on an invasive ventilator. A PEEP or a rate does not show that, since a mask has them too.
WITH entries AS (
    SELECT
        patientunitstayid, respchartoffset AS charted, respchartentryoffset AS stored,
        LOWER(respchartvaluelabel) AS label, LOWER(respchartvalue) AS words,
        CASE WHEN REGEXP_MATCHES(respchartvalue, '^[0-9]*[.]?[0-9]+%?$') THEN CAST(REPLACE(respchartvalue, '%', '') AS DOUBLE) END AS number
    FROM raw.respiratorycharting
),

states AS (
    SELECT patientunitstayid, charted, stored, CASE
        WHEN label IN ('tidal volume (set)', 'plateau pressure') AND number > 0 THEN 1
        WHEN label = 'rt vent on/off' THEN IF(words IN ('start', 'continued'), 1, 0)
        WHEN label IN ('o2 device', 'oxygen delivery method') AND words LIKE '%ventilator%' THEN 1
        WHEN label IN ('o2 device', 'oxygen delivery method') AND REGEXP_MATCHES(words, 'cannula|room air|mask|pap') THEN 0
    END AS is_on
    FROM entries
    UNION ALL
    SELECT patientunitstayid, respcarestatusoffset, respcarestatusoffset, CASE
        WHEN REGEXP_MATCHES(LOWER(airwaytype), 'ett|lumen|tracheostomy|cricothyrotomy') THEN 1
        WHEN LOWER(airwaytype) = 'no artificial airway' THEN 0
    END
    FROM raw.respiratorycare
)

SELECT patientunitstayid, charted, stored, IF(label = 'lpm o2', 'oxygen_flow', 'fio2') AS variable, number AS value
FROM entries
WHERE label IN ('fio2', 'fio2 (%)', 'lpm o2')
UNION ALL
SELECT patientunitstayid, charted, MAX(stored), 'ventilated', MAX(is_on)
FROM states
WHERE is_on IS NOT NULL
GROUP BY patientunitstayid, charted
