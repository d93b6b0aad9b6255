-- IS_CHRONIC_DIALYSIS(code): end-stage kidney disease, or dependence on dialysis, in ICD-10 or ICD-9.
SELECT UPPER(REPLACE(TRIM($1), '.', '')) IN ('N186', 'Z992', '5856', 'V451', 'V4511')
