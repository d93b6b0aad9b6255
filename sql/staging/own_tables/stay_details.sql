-- One row per stay, with the export's own columns that the study names.
SELECT *
FROM raw.stays
