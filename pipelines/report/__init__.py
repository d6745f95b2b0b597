"""`results/report.md` and its figures, from the tables and the verdicts alone."""

import io
import json
from pathlib import Path

from arc_tasks import write_atomically
from pipelines.claims import TABLES as JUDGED
from pipelines.frames import Parts, read_tables
from pipelines.params.claims import ClaimsParams
from pipelines.report import answers, baseline, checkpoints, decoders, evolution, losses, predictors, size
from pipelines.report.drawing import set_headline
from pipelines.report.overview import overview
from pipelines.report.publishing import publish
from pipelines.report.rules import rules
from pipelines.report.sections import Evidence, Section
from pipelines.tables import RESULTS

TABLES = (*JUDGED, "evolution/curves", "trajectory/steps", "qwen_pretrain/curve", "calibration/runs")

SECTIONS = (
    *(baseline.solve_rate, size.dimension_and_bits, evolution.against_adam),
    *(answers.score_and_accuracy, answers.stalled_cells, predictors.distinct_answers, predictors.calibration),
    *(checkpoints.blinking, decoders.cosines, losses.replica, losses.wrong_token),
)


def main(params: ClaimsParams, parts: Parts) -> None:
    evidence = read_evidence(params, parts)
    sections = write_sections(evidence)
    pages, figures = [overview(evidence, sections)], {}
    for section in sections:
        figures[path := _save(section)] = section.stage
        picture = f"![{section.headline}]({path.relative_to(RESULTS).as_posix()})"
        pages += [f"## {section.title}", section.method, picture, section.findings]
        if section.claims:
            pages.append(rules(evidence, section.claims))
    write_atomically(RESULTS / "report.md", ("\n\n".join(pages) + "\n").encode())
    publish(evidence.tables, figures)


def read_evidence(params: ClaimsParams, parts: Parts) -> Evidence:
    claims, fit = (
        json.loads((RESULTS / name).read_bytes()) for name in ("claims.json", "calibration/fit.json")
    )
    return Evidence(read_tables(TABLES, parts), claims, fit, params)


def write_sections(evidence: Evidence) -> list[Section]:
    sections = [write(evidence) for write in SECTIONS]
    for section in sections:
        set_headline(section.figure, section.headline)
    return sections


def _save(section: Section) -> Path:
    path = RESULTS / "figures" / f"{section.anchor}.png"
    section.figure.savefig(png := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    write_atomically(path, png.getvalue())
    return path
