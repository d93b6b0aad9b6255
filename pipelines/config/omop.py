"""The standard OMOP concepts of the catalogue's variables and units, from LOINC, SNOMED and UCUM.

A blood gas counts only under a concept that says that the blood is arterial.
"""

ICU = "icu"
"""Among a study's `concepts`, it lists the visit details that are in an ICU."""

# fmt: off
CONCEPTS = {
    ICU: (32037, 581379, 763903, 4148981, 4149943, 4305366, 4305525, 40481392),
    "heart_rate": (3027018, 4239408, 4301868),
    "respiratory_rate": (3024171, 4313591),
    "spo2": (40762499, 4196147),
    "systolic_bp": (3004249, 21492239, 21490853, 4152194, 4353843),
    "diastolic_bp": (3012888, 21492240, 21490851, 4154790),
    "mean_bp": (3027598, 21492241, 21490852, 4108290, 4239021),
    "temperature": (3020891, 4302666),
    "gcs": (3007194, 4093836), "gcs_eye": (3016335,), "gcs_verbal": (3009094,),
    "gcs_motor": (3008223,),
    "fio2": (3020716, 3024882, 4353936), "oxygen_flow": (3014080,), "urine": (3014315,),
    "weight": (3025315, 3013762, 4099154), "height": (3036277, 3023540, 4177340),
    "glucose": (3004501, 3000483, 3013826, 3034962),
    "hematocrit": (3023314, 3009542, 3023230), "hemoglobin": (3000963,),
    "platelets": (3024929,), "white_cells": (3000905, 3010813),
    "sodium": (3019550, 3000285), "potassium": (3023103, 3005456),
    "chloride": (3014576, 3018572), "bicarbonate": (3016293,), "anion_gap": (3037278, 3039000),
    "creatinine": (3016723, 3020564, 3051825), "urea_nitrogen": (3013682, 3004295),
    "lactate": (3047181, 3018405, 3014111, 3008037),
    "bilirubin": (3024128,), "bilirubin_direct": (3027597,), "albumin": (3024561,),
    "alp": (3035995,), "alt": (3006923,), "ast": (3013721,), "cholesterol": (3027114,),
    "ptt": (3018677,), "pt": (3034426,), "inr": (3022217,), "fibrinogen": (3016407,),
    "magnesium": (3001420,), "calcium": (3006906,), "phosphate": (3011904,),
    "troponin_i": (3021337,), "troponin_t": (3019800,),
    "pao2": (3027801,), "paco2": (3027946,), "sao2": (3016502,), "ph": (3019977,),
    "base_excess": (3003396,),
}
_UNITS = {
    "/min": (8483, 8541, 4117833, 4118124), "%": (8554,), "mmHg": (8876, 4118323),
    "kPa": (44777602,), "°C": (586323,), "°F": (9289,),
    "mg/dL": (8840,), "mg/L": (8751,), "g/dL": (8713,), "g/L": (8636,),
    "mmol/L": (8753,), "µmol/L": (8749,), "mEq/L": (9557,), "IU/L": (8923, 8645),
    "K/µL": (8848, 8961, 9444), "/µL": (8647, 8784), "µg/L": (8842, 8748), "ng/L": (8845, 8725),
    "s": (8555,), "mL": (8587,), "L": (8519,), "L/min": (8698,),
    "kg": (9529,), "lb": (8739,), "g": (8504,), "cm": (8582,), "m": (9546,), "in": (9327, 9330),
    # "None", and a plain unit, ratio, pH or score.
    "": (4124462, 8510, 8523, 8482, 44777566),
}
# fmt: on
UNITS = {concept: unit for unit, concepts in _UNITS.items() for concept in concepts}
OF_A_GAS_ANALYSER = ("pao2", "paco2", "sao2", "ph", "base_excess", "lactate")
