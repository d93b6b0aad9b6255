-- One row per order of a systemic antibiotic that was not cancelled. Over a third of all orders have a
-- code and no name, and such an order goes by the names that its code has elsewhere.
WITH codes AS (
    SELECT drughiclseqno
    FROM raw.medication
    WHERE drugname IS NOT NULL
    GROUP BY drughiclseqno
    HAVING AVG(IF(IS_ANTIBIOTIC(drugname), 1.0, 0.0)) > 0.5
)

SELECT drug.patientunitstayid, drug.drugorderoffset AS ordered, drug.drugstartoffset AS started, drug.drugstopoffset AS stopped
FROM raw.medication AS drug
LEFT JOIN codes AS code ON code.drughiclseqno = drug.drughiclseqno
WHERE COALESCE(IS_ANTIBIOTIC(drug.drugname), code.drughiclseqno IS NOT NULL)
    AND drug.drugstartoffset IS NOT NULL AND LOWER(COALESCE(drug.drugordercancelled, '')) <> 'yes'
    AND NOT REGEXP_MATCHES(UPPER(COALESCE(drug.routeadmin, '')), 'TOP|EYE|OPH|EAR|OTIC|NAS|IRR')
