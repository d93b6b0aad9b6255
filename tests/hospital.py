"""Hand-built patients in MIMIC-III's file format, and short ways to run the product on them."""

import csv
from datetime import datetime, timedelta

from typer.testing import CliRunner

from pipelines.cli import app
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request, address_of
from pipelines.cohort.selection import select_stays
from pipelines.config.study import Study
from pipelines.runtime.progress import unwatched
from pipelines.sources.recognition import open_source

ENTRY = datetime(2150, 6, 15, 8, 20, 30)
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
HEART_RATE, LACTATE = 211, 50813

COLUMNS = {
    "PATIENTS": "SUBJECT_ID DOB GENDER",
    "ADMISSIONS": "HADM_ID SUBJECT_ID ADMITTIME DISCHTIME DEATHTIME HOSPITAL_EXPIRE_FLAG",
    "ICUSTAYS": "ICUSTAY_ID HADM_ID SUBJECT_ID INTIME OUTTIME FIRST_CAREUNIT",
    "CHARTEVENTS": "HADM_ID ICUSTAY_ID ITEMID CHARTTIME VALUENUM ERROR STORETIME VALUE",
    "LABEVENTS": "HADM_ID ITEMID CHARTTIME VALUENUM VALUE SUBJECT_ID VALUEUOM",
    "MICROBIOLOGYEVENTS": "HADM_ID CHARTDATE CHARTTIME ORG_ITEMID AB_NAME INTERPRETATION "
    "SPEC_TYPE_DESC",
}
IF_USED = {
    "OUTPUTEVENTS": "HADM_ID ITEMID CHARTTIME VALUE",
    "INPUTEVENTS_MV": "HADM_ID ITEMID STARTTIME ENDTIME RATE RATEUOM PATIENTWEIGHT "
    "STATUSDESCRIPTION",
    "INPUTEVENTS_CV": "HADM_ID ITEMID CHARTTIME RATE RATEUOM",
}


class Hospital:
    """Admission n belongs to patient n and has ICU stay 10n, unless a test says otherwise."""

    def __init__(self):
        self.rows = {name: [] for name in COLUMNS}

    def admit(self, n, born=datetime(2100, 1, 1), died=None, flag=0, entered=ENTRY, charted=True):
        self.rows["PATIENTS"].append((n, born, "F"))
        self.rows["ADMISSIONS"].append((n, n, ENTRY - HOUR, ENTRY + 99 * HOUR, died, flag))
        self.culture(n, None).lab(n, ENTRY - HOUR, 1)
        if entered:
            self.stay(n, 10 * n, entered)
        if charted:
            self.chart(n, ENTRY + HOUR, 80)
        return self

    def stay(self, admission, stay, entered, left=None):
        self.rows["ICUSTAYS"].append((stay, admission, admission, entered, left, "MICU"))
        return self

    def chart(self, admission, time, value, item=HEART_RATE, error=None, stored=None, words=None):
        self.rows["CHARTEVENTS"].append((admission, None, item, time, value, error, stored, words))
        return self

    def culture(self, admission, organism, time=None, date=None, test=(None, None), specimen=None):
        self.rows["MICROBIOLOGYEVENTS"].append((admission, date, time, organism, *test, specimen))
        return self

    def lab(self, admission, time, value, item=LACTATE, words=None, patient=None, unit=None):
        self.rows["LABEVENTS"].append(
            (admission, item, time, value, words, patient or admission, unit)
        )
        return self

    def add(self, table, *row):
        self.rows = {name: [] for name in IF_USED} | self.rows
        self.rows[table].append(row)
        return self

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            with (folder / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([(COLUMNS | IF_USED)[name].split(), *rows])
        return folder

    def sql(self, workspace, **settings):
        return Sql(self.write(workspace.root.parent / "hospital"), workspace, **settings)


class Sql:
    """Runs the files in sql/ on a source, and takes their results as far as the hourly values."""

    def __init__(self, source, workspace, task="mortality", is_prediction=False, **settings):
        self.study = Study(source=str(source), task=task, **settings)
        self.workspace, self.is_prediction = workspace, is_prediction

    def reading(self):
        source = open_source(address_of(self.study), self.workspace.root)
        request = (
            Request.to_predict(self.study) if self.is_prediction else Request.of(self.study, source)
        )
        return Reading(source, request, self.workspace.sources, unwatched)

    def query(self, name):
        return self.queries(name)[name]

    def queries(self, *names):
        """Beside the files' names: `cohort`, `left_out`, `hourly` and `reading_counts`."""
        with self.reading() as reading:
            results = {}
            if {"cohort", "left_out", "hourly", "reading_counts"} & set(names):
                if self.is_prediction:
                    results["cohort"] = reading.query("followed_stays")
                else:
                    cohort = select_stays(reading.query, reading.request, reading.source.origin)
                    results |= {"cohort": cohort.stays, "left_out": cohort.left_out}
            if {"hourly", "reading_counts"} & set(names):
                hourly = Hourly.of(reading.pieces("hourly_values"), results["cohort"])
                results |= {
                    "hourly": plain(hourly.with_lookback.whole()),
                    "reading_counts": hourly.readings,
                }
            return {
                name: results[name] if name in results else reading.query(name) for name in names
            }

    def left_out(self):
        """The rule that left each patient out."""
        return dict(self.query("left_out").to_numpy())


def plain(table):
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def earlyward(*arguments):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
