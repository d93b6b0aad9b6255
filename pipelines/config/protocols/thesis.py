"""The experiment of the EARLIEST thesis: five vital signs, and balanced classes."""

from pipelines.config.protocol import Design, Protocol

THESIS_FAMILIES = (
    "pipelines.models.families.networks:EARLIEST",
    "pipelines.models.families.networks:LSTM_FH",
    "pipelines.models.families.networks:LSTM_S",
    "pipelines.models.families.calchas:CALCHAS",
    "pipelines.models.families.calchas:CALCHAS_WITH_VARIATION",
)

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
    families=(*THESIS_FAMILIES, "pipelines.models.families.window:OPTIMAL_STOPPING"),
    calls="pipelines.decisions.calls:OneCall",
    evaluator="pipelines.protocols.thesis:ThesisEvaluator",
    report="pipelines.reporting.thesis:contents",
)
