"""The experiment of the EARLIEST thesis: five vital signs, and balanced classes."""

from pipelines.config.protocol import Design, Protocol

PROTOCOL = Protocol(
    summary="the thesis's experiment",
    defaults={},
    design=Design(
        n_variables=5,
        times_by_when_known=False,
        exclusions=(),
        balances_classes=True,
        gaps="training mean",
    ),
    families=(
        "pipelines.training.families.networks:EARLIEST",
        "pipelines.training.families.networks:LSTM_FH",
        "pipelines.training.families.networks:LSTM_S",
        "pipelines.training.families.calchas:CALCHAS",
        "pipelines.training.families.calchas:CALCHAS_WITH_VARIATION",
        "pipelines.training.families.calibrated:OPTIMAL_STOPPING",
    ),
    calls="pipelines.training.calls:OneCall",
    evaluator="pipelines.evaluation.thesis:ThesisEvaluator",
    report="pipelines.reporting.thesis:contents",
)
