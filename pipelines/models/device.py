"""Where networks are trained."""

from pipelines.runtime.errors import UserError


def require_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError):
        raise UserError(
            f"PyTorch cannot use the device {device!r} on this machine. Install a build of PyTorch "
            'for that GPU, or set device = "cpu" under the study\'s training in studies.toml.'
        ) from None
