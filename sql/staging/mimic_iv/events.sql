-- One row per charted or laboratory event. MIMIC-IV marks none as an error.
SELECT hadm_id, itemid, charttime, storetime, valuenum, 0 AS error FROM raw.chartevents
UNION ALL
SELECT hadm_id, itemid, charttime, storetime, valuenum, 0 FROM raw.labevents
