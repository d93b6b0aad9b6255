-- IS_ANTIBIOTIC(name): a drug against bacteria, in a form that is not for the skin, the eyes or a line.
SELECT REGEXP_MATCHES(LOWER($1), $antibiotics) AND NOT REGEXP_MATCHES(LOWER($1), 'cream|oint|gel|ophth|opth|otic|lock|desensit')
