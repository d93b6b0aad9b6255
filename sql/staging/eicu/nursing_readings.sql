-- One row per row of the nurses' chart, with its variable if the catalogue has it. Some hospitals
-- name an item in its label, and call every value "Value".
SELECT
    chart.patientunitstayid, chart.nursingchartoffset AS charted, chart.nursingchartentryoffset AS stored,
    chart.name, named.variable, chart.nursingchartvalue AS words,
    -- A part of the GCS can read "4-->(E4) spontaneous".
    CASE WHEN REGEXP_MATCHES(chart.nursingchartvalue, '^-?[0-9]*[.]?[0-9]+($|-->)')
        THEN CAST(REGEXP_EXTRACT(chart.nursingchartvalue, '^-?[0-9]*[.]?[0-9]+') AS DOUBLE)
    END AS number
FROM (
    SELECT *, COALESCE(NULLIF(nursingchartcelltypevalname, 'Value'), nursingchartcelltypevallabel) AS name
    FROM raw.nursecharting
) AS chart
LEFT JOIN catalogue_eicu AS named ON named.place = 'nursecharting' AND named.name = LOWER(chart.name)
