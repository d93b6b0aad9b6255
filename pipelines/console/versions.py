"""The command that looks after a study's model versions."""

from pathlib import Path

from pipelines.console.terminal import err, out
from pipelines.runtime.errors import UserError
from pipelines.storage.versions import Registry


def manage_models(
    registry: Registry, action: str, target: str | None, keep: int, version: int | None
) -> None:
    command = f"models {registry.study_name}"
    if action == "export":
        from pipelines.serving.export import export_model  # It loads the model's libraries.
        from pipelines.storage.outputs import Inputs, check_file

        if target is None:
            raise UserError(f"Name the file: {command} export model.safetensors")
        check_file(path := Path(target).expanduser(), "model", Inputs(registry.workspace.root))
        for note in export_model(registry, version, path):
            err.print(f"Warning: {note}", style="yellow")
        out.print(f"Written to {target}, with its model card.")
        return
    if (action == "promote") != (target is not None) or version or not (target or "1").isdecimal():
        raise UserError(
            f"To make a version current, use promote with its number: {command} promote 2"
        )
    if target is not None:
        registry.promote(int(target))
    elif action == "rollback":
        registry.roll_back()
    elif action == "prune":
        out.print(f"Versions deleted: {registry.prune(keep)}\n")
    show_versions(registry)


def show_versions(registry: Registry) -> None:
    versions = registry.read()
    for each in versions.kept:
        notes = ["current"] * (each == versions.current) + ["quick"] * each.is_quick
        scores = ", ".join(f"{k.replace('_', ' ')} {v:.3f}" for k, v in each.metrics.items())
        out.print(
            " · ".join([f"Version {each.number}", *notes, f"{each.trained_at:%Y-%m-%d %H:%M} UTC"]),
            style="bold",
        )
        out.print(
            f"  {each.n_stays:,} stays from {each.source}, fingerprint {each.fingerprint}\n"
            f"  {each.model}: {scores.replace('auroc', 'AUROC')}\n"
            f"  {each.standing}\n"
            f"  {registry.folder(each)}\n"
        )
