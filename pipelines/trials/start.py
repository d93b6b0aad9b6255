"""Begin a trial: fix its model, and with that its threshold and its cohort."""

from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from pipelines.cohort.request import Request
from pipelines.decisions.calls import HourlyAlarm
from pipelines.decisions.deployed import DeployedModel
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import write_text
from pipelines.runtime.progress import Progress
from pipelines.storage.trial import SETTINGS, Trial, TrialSettings, TrialState
from pipelines.trials.feed import new_source, require_whole
from pipelines.trials.fixed_model import keep_model
from pipelines.validation import new_stays


def start(
    trial: Trial,
    model: DeployedModel,
    settings: TrialSettings,
    password: str | None,
    progress: Progress,
) -> list[str]:
    """It returns what the user should know about the source."""
    if not isinstance(model.caller, HourlyAlarm):
        raise UserError(
            "A silent trial is for an alarm, and this model makes one call on each stay. Train one "
            "with the alarm `protocol`, or test this model with `earlyward evaluate`."
        )
    trial.workspace.keep_private(trial.workspace.trials)
    with FileLock(trial.folder / ".lock"), TemporaryDirectory(dir=trial.folder) as scratch:
        if (trial.folder / SETTINGS).exists():
            raise UserError(f"There is already a trial named {trial.name}. Choose another name.")
        new = new_source(settings, Path(scratch), password)
        source, request = new.open(model), new.adapt(Request.to_predict(model.study), model)
        with new.reading(source, request.checked(source), progress) as reading:
            readings, is_zoned = reading.query("checked_readings"), reading.is_zoned
        notes = [*new_stays.synthetic(model.is_synthetic, source.origin.is_synthetic)]
        try:
            notes += new_stays.require_units(model.preparation, readings, new.units)
        except UserError as doubt:  # A unit that changed long ago is no reason not to begin.
            notes.append(str(doubt))
        if absent := sorted({*model.preparation.variables} - {*readings["variable"]}):
            notes.append(f"The source has no reading of {', '.join(absent)} so far.")
        if settings.is_scheduled and not (is_zoned or new.spelling.timezone):
            notes.append(
                "The source's times have no time zone, so no hour is logged before a reading shows "
                "that it has begun. Give --source-timezone to log each hour on time."
            )
        keep_model(trial, model)
        require_whole(source, request, state := TrialState())
        trial.save(state)
        write_text(trial.folder / SETTINGS, settings.model_dump_json(indent=1))
    return notes
