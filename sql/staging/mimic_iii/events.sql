-- One row per charted or laboratory event.
SELECT hadm_id, itemid, charttime, storetime, valuenum, error FROM raw.chartevents
UNION ALL
-- A result's own time is not recorded, so it counts as known when the sample was drawn.
SELECT hadm_id, itemid, charttime, charttime, valuenum, 0 FROM raw.labevents
