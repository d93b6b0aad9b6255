"""Hand-built patients in MIMIC-III's file format, and short ways to run the product on them."""

import csv
from datetime import datetime, timedelta

from typer.testing import CliRunner

from pipelines.cli import app
from pipelines.progress import unwatched
from pipelines.querying import run_queries
from pipelines.sources.recognition import open_source
from pipelines.study import Study

ENTRY = datetime(2150, 6, 15, 8, 20, 30)
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
HEART_RATE, LACTATE = 211, 50813

COLUMNS = {
    "PATIENTS": "SUBJECT_ID DOB GENDER",
    "ADMISSIONS": "HADM_ID SUBJECT_ID ADMITTIME DISCHTIME DEATHTIME HOSPITAL_EXPIRE_FLAG",
    "ICUSTAYS": "ICUSTAY_ID HADM_ID SUBJECT_ID INTIME OUTTIME FIRST_CAREUNIT",
    "CHARTEVENTS": "HADM_ID ICUSTAY_ID ITEMID CHARTTIME VALUENUM ERROR STORETIME",
    "LABEVENTS": "HADM_ID ITEMID CHARTTIME VALUENUM",
    "MICROBIOLOGYEVENTS": "HADM_ID CHARTDATE CHARTTIME ORG_ITEMID AB_NAME INTERPRETATION",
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

    def chart(self, admission, time, value, item=HEART_RATE, error=None, stored=None):
        self.rows["CHARTEVENTS"].append((admission, None, item, time, value, error, stored))
        return self

    def culture(self, admission, organism, time=None, date=None, test=(None, None)):
        self.rows["MICROBIOLOGYEVENTS"].append((admission, date, time, organism, *test))
        return self

    def lab(self, admission, time, value, item=LACTATE):
        self.rows["LABEVENTS"].append((admission, item, time, value))
        return self

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            with (folder / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([COLUMNS[name].split(), *rows])
        return folder

    def sql(self, workspace, **settings):
        return Sql(self.write(workspace.root.parent / "hospital"), workspace, **settings)


class Sql:
    """Runs the files in sql/ on a source."""

    def __init__(self, source, workspace, task="mortality", is_prediction=False, **settings):
        self.study = Study(source=str(source), task=task, **settings)
        self.workspace, self.is_prediction = workspace, is_prediction

    def query(self, name):
        return self.queries(name)[name]

    def queries(self, *names):
        source = open_source(self.study, self.workspace)
        return run_queries(names, source, self.study, self.workspace, unwatched, self.is_prediction)


def earlyward(*arguments):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
