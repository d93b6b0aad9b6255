-- NAMES_AN_ICU(words): whether a care unit's name says that it is an ICU.
SELECT REGEXP_MATCHES(LOWER($1), '(^|[^a-z])([a-z]{0,3}icu|itu|intensive|critical care)([^a-z]|$)')
