-- MetaVision's procedures.
SELECT * FROM raw.procedureevents
