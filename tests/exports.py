"""The same stays as a hospital's clean tables, and as the exports that it would really send."""

import numpy as np
import openpyxl
import pandas as pd
import tomlkit
from onsets import hours, onset_tables

WIDE = {"heart_rate": "Pulse", "temperature": "Temp", "avpu": "AVPU"}
LEVELS = {0: "A", 2: "Voice", 3: "p", 4: "U"}


def clean_tables(n_stays, seed=0):
    """Each has a sheet of observations every two hours, and a few laboratory results."""
    rng, stays = np.random.default_rng(seed), onset_tables(n_stays, seed)["stays"]
    stays["subject_id"] = stays["stay_id"] + 500
    sheet = stays.merge(pd.DataFrame({"at": range(0, 40, 2)}), how="cross")
    sheet = sheet.assign(time=sheet["start_time"] + hours(sheet["at"] + 0.25))
    sheet = sheet[sheet["time"] < sheet["end_time"]]
    ill = (1 - (sheet["shock_time"] - sheet["time"]) / hours(12)).clip(0, 1).fillna(0)
    values = {
        "heart_rate": (rng.normal(80, 8, len(sheet)) + 30 * ill).round(),
        "systolic_bp": rng.integers(90, 160, len(sheet)),
        "diastolic_bp": rng.integers(40, 89, len(sheet)),
        "temperature": np.where(
            rng.random(len(sheet)) < 0.5, rng.integers(72, 80, len(sheet)) / 2, np.nan
        ),
        "avpu": rng.choice(list(LEVELS), len(sheet)),
    }
    wide = sheet[["stay_id", "time"]].assign(**values)
    labs = sheet[sheet["at"] % 6 == 0][["stay_id", "time"]].assign(variable="creatinine")
    labs["value"] = rng.integers(5, 30, len(labs)) / 10
    return {"stays": stays, "events": pd.concat([wide.melt(["stay_id", "time"]).dropna(), labs])}


def exported(tables, rng):
    """Three tables and their mapping, in a random shape."""

    def coin():
        return rng.random() < 0.5

    stays, events = tables["stays"], tables["events"]
    names = {
        "stay_id": "Encounter",
        "subject_id": "MRN",
        "start_time": "ICU In",
        "end_time": "ICU Out",
    }
    names |= {"sex": "Gender", "hospital": "Site", "shock": "Shock?", "shock_time": "Shock at"}
    admissions = stays[list(names)].rename(columns=names)
    if coin():
        names["birth_date"] = "DOB"
        admissions["DOB"] = (
            stays["start_time"] - hours(24 * (365.25 * stays["age"] + 9))
        ).dt.normalize()
    else:
        names["age"], admissions["Age (y)"] = "Age (y)", stays["age"]

    sheet = events[events["variable"] != "creatinine"].pivot(
        index=["stay_id", "time"], columns="variable", values="value"
    )
    sheet = sheet.reset_index().rename(columns=WIDE | {"stay_id": "Encounter"})
    wide = {"stay_id": "Encounter", "time": "time", "variables": dict(WIDE)}
    sheet["AVPU"] = sheet["AVPU"].map(LEVELS)
    if coin():
        sheet["BP"] = [
            f"{s:.0f}/{d:.0f}"
            for s, d in zip(sheet.pop("systolic_bp"), sheet.pop("diastolic_bp"), strict=True)
        ]
        wide["variables"]["blood_pressure"] = "BP"
    else:
        wide["variables"] |= {name: name for name in ("systolic_bp", "diastolic_bp")}
    if coin():
        sheet["Day"], sheet["Clock"] = (
            sheet["time"].dt.normalize(),
            sheet.pop("time").dt.strftime("%H:%M"),
        )
        wide["time"] = ["Day", "Clock"]
    sheet["Temp"] += 273.15
    if coin():
        wide["variables"]["temperature"] = {"name": "Temp", "unit": "K"}
    else:
        sheet = pd.concat([pd.DataFrame([{"Pulse": "bpm", "Temp": "(K)"}]), sheet.astype(object)])

    labs = events[events["variable"] == "creatinine"].merge(stays[["stay_id", "subject_id"]])
    labs = labs.assign(Test="CREA", Result=(88.4 * labs["value"]).round(6), Units="µmol/L")
    labs = pd.concat([labs, labs[:5].assign(Test="TSH")]).rename(columns={"time": "Resulted"})
    key = "stay_id" if coin() else "subject_id"
    long = {key: key, "time": "Resulted", "variable": "Test", "value": "Result", "unit": "Units"}
    if coin():
        labs["Drawn"], long["time"], long["known"] = (
            labs["Resulted"] - hours(0.2),
            "Drawn",
            "Resulted",
        )
    long["variables"] = {"creatinine": "crea"}
    frames = {
        "admissions": admissions,
        "observations": sheet,
        "labs": labs.drop(columns=["variable", "value"]),
    }
    return frames, [names, wide, long]


def write_export(frames, parts, folder, forms):
    folder.mkdir(exist_ok=True)
    for (name, frame), part, form in zip(frames.items(), parts, forms, strict=True):
        part |= save(frame, folder / name, form)
    (folder / "mapping.toml").write_text(tomlkit.dumps({"stays": parts[0], "events": parts[1:]}))
    return folder


def save(frame, stem, form):
    if form == "xlsx":
        book = openpyxl.Workbook()
        sheet = book.create_sheet("Data")
        for row in [
            ["An export"],
            [],
            list(frame),
            *frame.astype(object).where(frame.notna(), None).to_numpy(),
        ]:
            sheet.append(list(row))
        book.save(stem.with_suffix(".xlsx"))
        return {"table": f"{stem.name}.xlsx#data"}
    if form == "parquet":
        frame.astype(dict.fromkeys(frame.select_dtypes("object", "str"), "str")).to_parquet(
            stem.with_suffix(".parquet")
        )
        return {"table": f"{stem.name}.parquet"}
    frame.to_csv(
        stem.with_suffix(".csv"), index=False, sep=";" if form == "cp1252" else ",", encoding=form
    )
    return {"table": f"{stem.name}.csv", "encoding": form}
