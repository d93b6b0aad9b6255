"""Hand-built patients in MIMIC-III's file format, and short ways to run the product on them."""

import csv
from datetime import datetime, timedelta

from typer.testing import CliRunner

from pipelines.build import Build
from pipelines.cli import app
from pipelines.progress import unwatched
from pipelines.sources.ingest import ingest
from pipelines.study import Study

ENTRY = datetime(2150, 6, 15, 8, 20, 30)
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
HEART_RATE = 211

COLUMNS = {
    "PATIENTS": "SUBJECT_ID DOB EXPIRE_FLAG",
    "ADMISSIONS": "HADM_ID SUBJECT_ID ADMITTIME DISCHTIME DEATHTIME HOSPITAL_EXPIRE_FLAG",
    "ICUSTAYS": "ICUSTAY_ID HADM_ID SUBJECT_ID INTIME OUTTIME",
    "CHARTEVENTS": "HADM_ID ICUSTAY_ID ITEMID CHARTTIME VALUENUM ERROR",
    "MICROBIOLOGYEVENTS": "HADM_ID CHARTTIME ORG_ITEMID",
}


class Hospital:
    """Admission n belongs to patient n and has ICU stay 10n, unless a test says otherwise."""

    def __init__(self):
        self.rows = {name: [] for name in COLUMNS}

    def admit(self, n, born=datetime(2100, 1, 1), died=None, flag=0, entered=ENTRY, charted=True):
        self.rows["PATIENTS"].append((n, born, 1))
        self.rows["ADMISSIONS"].append((n, n, ENTRY - HOUR, ENTRY + 99 * HOUR, died, flag))
        self.culture(n, None)
        if entered:
            self.stay(n, 10 * n, entered)
        if charted:
            self.chart(n, ENTRY + HOUR, 80)
        return self

    def stay(self, admission, stay, entered):
        self.rows["ICUSTAYS"].append((stay, admission, admission, entered, None))
        return self

    def chart(self, admission, time, value, item=HEART_RATE, error=None):
        self.rows["CHARTEVENTS"].append((admission, None, item, time, value, error))
        return self

    def culture(self, admission, organism):
        self.rows["MICROBIOLOGYEVENTS"].append((admission, None, organism))
        return self

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            with (folder / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([COLUMNS[name].split(), *rows])
        return folder

    def build(self, workspace, **settings):
        return build_of(self.write(workspace.root.parent / "hospital"), workspace, **settings)


def build_of(source, workspace, task="mortality", **settings):
    study = Study(source=str(source), task=task, **settings)
    return Build(workspace, "study", study, ingest(study, workspace, unwatched))


def earlyward(*arguments):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
