"""What eICU calls the catalogue's variables. Its own units are the catalogue's."""

# fmt: off
_NAMES = {
    # In nurseCharting, which repeats each temperature in Fahrenheit under another name.
    "heart_rate": ("Heart Rate", "Pulse"), "respiratory_rate": ("Respiratory Rate",),
    "spo2": ("O2 Saturation", "SpO2"), "temperature": ("Temperature (C)",),
    "systolic_bp": ("Non-Invasive BP Systolic", "Invasive BP Systolic"),
    "diastolic_bp": ("Non-Invasive BP Diastolic", "Invasive BP Diastolic"),
    "mean_bp": ("Non-Invasive BP Mean", "Invasive BP Mean", "MAP (mmHg)",
                "Arterial Line MAP (mmHg)"),
    "etco2": ("End Tidal CO2",), "glucose": ("Bedside Glucose",),
    "supplemental_oxygen": ("O2 Admin Device", "O2 L/%"),
    "gcs": ("GCS Total", "Score (Glasgow Coma Scale)"),
    "gcs_eye": ("Eyes", "Best Eye Response", "Eye Opening"),
    "gcs_verbal": ("Verbal", "Best Verbal Response", "Verbal Response"),
    "gcs_motor": ("Motor", "Best Motor Response", "Motor Response"),
}
_LABS = {
    "glucose": ("glucose", "bedside glucose"), "hematocrit": ("Hct",), "hemoglobin": ("Hgb",),
    "platelets": ("platelets x 1000",), "white_cells": ("WBC x 1000",), "urea_nitrogen": ("BUN",),
    "anion_gap": ("anion gap",), "bilirubin": ("total bilirubin",), "inr": ("PT - INR",),
    "bilirubin_direct": ("direct bilirubin",), "alp": ("alkaline phos.",), "alt": ("ALT (SGPT)",),
    "ast": ("AST (SGOT)",), "cholesterol": ("total cholesterol",), "sao2": ("O2 Sat (%)",),
    "troponin_i": ("troponin - I",), "troponin_t": ("troponin - T",),
    "base_excess": ("Base Excess", "Base Deficit"), "bicarbonate": ("bicarbonate", "HCO3"),
    "oxygen_flow": ("LPM O2",),
} | {
    name: (name,) for name in (
        "sodium", "potassium", "chloride", "creatinine", "lactate", "albumin", "ptt",
        "pt", "magnesium", "calcium", "phosphate", "fibrinogen", "pao2", "paco2", "ph", "fio2",
    )
}
# fmt: on

EICU_NAMES = {
    (table, name.lower()): variable
    for table, names in {"nursecharting": _NAMES, "lab": _LABS}.items()
    for variable, own in names.items()
    for name in own
}
"""Each table and name, and its variable."""
