"""Train, test and use early-warning models from Python.

The examples assume `from pipelines import api`. They use three terms:

- A **study** is one analysis, saved under a name: its data, its outcome and its settings.
- The **workspace** is the folder in which studies and their results are kept. It holds patient
  data.
- A **source** is the patient records. Give a folder, a `postgresql://` URL, or two pandas data
  frames as `{"stays": stays, "events": events}`. `stays` has a row for each ICU stay, with
  `stay_id`, `subject_id`, `start_time` and, for training, a 0 or 1 for the outcome. `events` has a
  row for each measurement, with `stay_id`, `time`, `variable` and `value`.

A problem that you can put right, such as a missing column, raises a `UserError` that says what to
do. A doubt that does not stop the work, such as a variable that the new patients lack, gives a
`UserWarning`.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from pipelines.config.sources import DateOrder, DecimalMark
from pipelines.models.trust import trusting
from pipelines.notebook import work
from pipelines.notebook.model import Model, deployed_in, predicted
from pipelines.notebook.results import StudyResults
from pipelines.notebook.sources import AnySource, address_for_now
from pipelines.runtime.errors import UserError
from pipelines.serving.export import model_card
from pipelines.serving.monitor import Monitor
from pipelines.serving.new_source import as_written, find_model, is_file, model_and_source
from pipelines.storage.model_file import read_card
from pipelines.storage.publication import Publication
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace, default_root

__all__ = [
    "Model", "Monitor", "StudyResults", "UserError", "evaluate", "load_model", "predict", "results",
    "run",
]  # fmt: skip

Place = str | Path | None


def run(
    study: str,
    source: AnySource | None = None,
    *,
    workspace: Place = None,
    quick: bool = False,
    force: bool = False,
    **settings: Any,
) -> StudyResults:
    """Train and test a study's models, and write its report.

    This selects the cohort, checks the data, trains the models and tests them on held-out patients,
    as `earlyward run` does. If the study has been run before, only the steps that your changes
    affect are done again. A new alarm threshold, for example, needs no new training.

    Parameters
    ----------
    study
        The study's name, such as `"sepsis-alarm"`. A new name starts a new study.
    source
        The patient records, with their outcomes. Data frames are copied into the workspace, so that
        the study can be run again. Without a source, an existing study uses the one that it had,
        and a new study uses synthetic patients.
    workspace
        The folder that holds the studies. The default is the environment variable
        `EARLYWARD_WORKSPACE`, or else `earlyward-workspace` in the current folder.
    quick
        Whether to train only briefly. Use it to try out a study, and not for results to publish.
    force
        Whether to redo every step, even those that are up to date.
    **settings
        Any setting on the manual's page "Studies and settings". They are saved in the workspace's
        `studies.toml`, so a later run remembers them. The usual ones are:

        - `task`: the outcome to predict, such as `"mortality"` or a column of your `stays`.
        - `protocol`: the study design. `"alarm"` gives a risk at every hour of the stay, and
          `"clinical"` one early yes-or-no prediction for each patient. The default, `"thesis"`,
          repeats the experiment of the EARLIEST thesis.
        - `horizon`: how many hours ahead an alarm predicts.
        - `alarm`: how to set the threshold, such as `{"sensitivity": 0.8}`.
        - `sources`: several sources to pool, by name, in place of `source`.
        - `repeats`: how many times to train and test, each time with other held-out patients.

    Returns
    -------
    StudyResults
        The results as data frames, and the path of the report.

    Raises
    ------
    UserError
        If a setting is wrong, or the data cannot be read or fail a check.

    Examples
    --------
    Train an alarm that detects 80% of sepsis cases::

        study = api.run(
            "sepsis-alarm",
            {"stays": stays, "events": events},
            task="sepsis",
            protocol="alarm",
            alarm={"sensitivity": 0.8},
        )
        study.summary
    """
    work.run(Workspace.open(_root(workspace)), study, source, settings, quick, force)
    return results(study, workspace=workspace)


def results(study: str, *, workspace: Place = None) -> StudyResults:
    """Open the results of a study that has already been run. This trains nothing.

    Parameters
    ----------
    study
        The study's name. It may have been run from Python, the command line or the web interface.
    workspace
        The folder that holds the studies. The default is the environment variable
        `EARLYWARD_WORKSPACE`, or else `earlyward-workspace` in the current folder.

    Returns
    -------
    StudyResults
        The study's latest results, as `run` returns them.

    Raises
    ------
    UserError
        If the workspace has no results under that name.

    Examples
    --------
    Show the chosen model's performance, with confidence intervals::

        api.results("sepsis-alarm").summary.query("model == 'deployed'")
    """
    opened = Workspace.existing(_root(workspace))
    if not Publication(folder := opened.study_folder(study)).has("cohort.parquet"):
        raise UserError(f"{opened.root} has no results of a study named {study!r}. Run it first.")
    return StudyResults(folder, Publication(folder).label.headline)


def load_model(
    model: str | Path,
    *,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
) -> Model:
    """Open a trained model, to predict with it or to read its model card.

    Parameters
    ----------
    model
        A study's name, or the path of a file that `earlyward models STUDY export FILE` wrote. A
        file needs no workspace.
    workspace
        The folder that holds the studies. The default is the environment variable
        `EARLYWARD_WORKSPACE`, or else `earlyward-workspace` in the current folder.
    version
        Which of the study's numbered models to open. `earlyward models STUDY` lists them, and the
        default is the current one. Leave it out for a file.
    trust
        Needed only if the model contains someone's own classifier. Opening a Python type can run
        its code, so Earlyward refuses any type that is not on its list, and names it. If you know
        that the type is safe, list its name here.

    Returns
    -------
    Model
        The model, with its threshold and its way of preparing data.

    Raises
    ------
    UserError
        If there is no such model, or its file is damaged, has a newer format than this Earlyward
        reads, or holds a type that is not trusted.

    Examples
    --------
    Read how a colleague's model was trained::

        model = api.load_model("sepsis.safetensors")
        print(model.card)
    """
    with trusting(trust):
        deployed = find_model(model, version, _root(workspace))
        if is_file(model):
            return Model(deployed, read_card(Path(model).expanduser()))
        registry = Registry(Workspace.existing(_root(workspace)), str(model))
        return Model(deployed, model_card(registry, version))


def predict(
    study: str | Path,
    source: AnySource,
    *,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
    schema: str | None = None,
    mapping: str | Path | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    source_timezone: str | None = None,
    units: dict[str, str] | None = None,
    explain: bool = False,
) -> pd.DataFrame:
    """Compute each patient's risk at every hour, with a trained model.

    The risk for an hour uses only what was known by the end of that hour. If you name a study,
    `date_order`, `decimal_mark`, `source_timezone` and `units` default to that study's settings.

    Parameters
    ----------
    study
        A study's name, or the path of an exported model file.
    source
        The new patients' records. They need no outcomes.
    workspace, version, trust
        Where to find the model and which one to open, as in `load_model`.
    schema
        The PostgreSQL schema to read, if the source is a database in which several fit.
    mapping
        The path of a file that describes the tables and columns of your hospital's export. The
        default is the source's `mapping.toml`, or else the mapping that the model was trained with.
    date_order
        `"day-first"` or `"month-first"`, for dates such as 01/02/2024 that can be read both ways.
    decimal_mark
        `"."` or `","`, for numbers such as 1,250 that can be read both ways.
    source_timezone
        The time zone of times that state none, such as `"Europe/Berlin"`. It keeps the hours right
        when the clocks change.
    units
        The units of readings that state none, such as `{"temperature": "°F"}`.
    explain
        Whether to add the three variables that contribute most to each risk. This is slower. It
        describes the model, and does not show a cause.

    Returns
    -------
    pandas.DataFrame
        A row for each stay and hour, as `earlyward predict` writes. The columns are:

        - `stay_id` and `hour`. Hours count from 0, so the row for hour 9 uses the first ten hours.
        - `risk`: the probability of the outcome. For an alarm, it is the probability that the
          outcome begins within the horizon.
        - `alarm` and `alert`, from an alarm model. `alarm` is true while the risk is at or above
          the threshold, and `alert` in the hours in which the staff would be notified.
        - `halted` and `label`, from other models. `halted` is true from the hour in which the model
          makes its yes-or-no prediction, and `label` is that prediction.
        - `ended`: whether the stay had ended before this hour.
        - `provisional`: whether the hour is not yet over, so that later data can change the row.
        - With `explain`: `variable_1`, its latest value `value_1`, its `contribution_1` to the
          log-odds, and the same for the second and third variables.

    Examples
    --------
    List the alerts that the staff would have received::

        risks = api.predict("sepsis-alarm", "path/to/new-stays")
        risks[risks["alert"]]
    """
    written = as_written(date_order, decimal_mark, source_timezone, units)
    with (
        trusting(trust),
        address_for_now(source, schema, mapping) as address,
        model_and_source(study, version, _root(workspace), address, written) as (model, new),
    ):
        return predicted(model, new, explain)


def evaluate(
    model: str | Path | Model,
    source: AnySource,
    *,
    output: Place = None,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
    task: str | None = None,
    source_label: str | None = None,
    schema: str | None = None,
    mapping: str | Path | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    source_timezone: str | None = None,
    units: dict[str, str] | None = None,
) -> StudyResults:
    """Test a trained model on other patients whose outcomes are known (external validation).

    The new cohort is selected by the model's own rules. Nothing is trained, and the model and its
    threshold stay as they are.

    Parameters
    ----------
    model
        A study's name, the path of an exported model file, or a `Model`.
    source
        The other patients' records, with their outcomes.
    output
        The folder for the report and the tables. Without it they go to a temporary folder, which is
        deleted when you no longer hold the returned object.
    workspace, version, trust
        Where to find the model and which one to open, as in `load_model`.
    task
        The outcome's name in the new records, if it differs from its name in training.
    source_label
        What the report calls the new data, such as `"Hospital B, 2023"`.
    schema, mapping, date_order, decimal_mark, source_timezone, units
        How to read the source, as in `predict`.

    Returns
    -------
    StudyResults
        It has `report`, `summary`, `tables`, `cohort`, `predictions` and `scores`. It has no
        `metrics`, `hourly` or `splits`, which come only from `run`.

    Examples
    --------
    Validate an alarm at a second hospital, and keep the report::

        external = api.evaluate("sepsis-alarm", "path/to/hospital-b", output="at-hospital-b")
        external.summary
    """
    keeper = None if output else TemporaryDirectory(prefix="earlyward-")
    folder = Path(keeper.name if keeper else str(output)).expanduser()
    written = as_written(date_order, decimal_mark, source_timezone, units)
    named = deployed_in(model) if isinstance(model, Model) else model
    root = _root(workspace)
    with (
        trusting(trust),
        address_for_now(source, schema, mapping) as address,
        model_and_source(named, version, root, address, written, source_label) as (found, new),
    ):
        return StudyResults(folder, work.evaluate(found, new, task, folder), keeper)


def _root(workspace: Place) -> Path:
    return Path(workspace or default_root())
