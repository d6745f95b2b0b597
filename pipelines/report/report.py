"""`results/report.md` and its figures, from the tables and the verdicts alone. They also go to W&B."""

import hashlib
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from arc_tasks import write_atomically
from arclab.tracking import Record, Tracker
from pipelines.checkout import runs_folder
from pipelines.report.findings import Claim, ClaimsParams
from pipelines.report.sections import Section, fill, fill_sentences, fill_whole, table
from pipelines.report.verdicts import Verdict, draw_all
from pipelines.study import Study, declared
from pipelines.tables import RESULTS, NoRuns, Tables, write_picture

TERMS = """\
- **CompressARC** trains a small network from scratch on one ARC task. Each step of a **run** samples an \
answer, and the steps vote for two final attempts.
- A run **solves** its task if one of its two attempts has every test output right.
- A run's **score** is its loss, averaged over its last steps. Lower is better.
- A **subspace** run trains only d coordinates, along random directions among the model's D parameters. \
The **scaled** learning rate is the default times √(D/d), which moves the weights as far as in the full space.
- Frozen weights are sampled many times. They **hold** the answer if any sample is right, and their \
**count of distinct answers** is how many different answers the samples give.
- An **AUC** is the probability that a predictor ranks a solved run above an unsolved one: 0.5 is chance, \
and 1 is perfect.
- **Points** are percentage points. A range in brackets after a figure is its interval."""


def main(study: Study) -> None:
    evidence, pictures = study.evidence(), {}
    verdicts = {claim.id: Verdict(claim, study.claims) for claim in declared(Claim)}
    figures = {f"{id}.{name}": value for id, each in verdicts.items() for name, value in each.figures.items()}

    def show(figure: Any, headline: str, name: str, stage: str) -> str:
        title = textwrap.fill(headline, 92, break_on_hyphens=False)
        figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
        write_picture(path := RESULTS / f"figures/{name}.png", figure, dpi=110, metadata={"Software": None})
        pictures[path] = stage
        return f"![{headline}](figures/{name}.png)"

    every = list(verdicts.values())
    pages = [f"# {len(every)} published claims, measured again"]
    if study.claims.caveat:
        pages.append(f"> [!WARNING]\n> {' '.join(study.claims.caveat.split())}")
    pages += [show(draw_all(every), "Each claim's published value, beside ours", "claims", "claims")]
    pages += overview(every, study.claims)
    for section, stage in declared(Section).items():
        pages.append(f"## {section.title}")
        with suppress(NoRuns):
            content = section.write(evidence)
            headline = fill_sentences(content.headline, figures) or "Too few runs for a finding."
            pages += [fill(content.method, figures), show(content.figure, headline, section.anchor, stage)]
            pages += [fill(content.findings, figures), *fill_whole(content.footnotes, figures)]
        pages += [f"### {verdicts[id].title}\n\n{verdicts[id].paragraph()}" for id in section.claims]
    write_atomically(RESULTS / "report.md", ("\n\n".join(filter(None, pages)) + "\n").encode())
    for stale in set(RESULTS.glob("figures/*")) - pictures.keys():
        stale.unlink()
    publish(evidence, pictures, upload=study.upload)


def overview(verdicts: Sequence[Verdict], params: ClaimsParams) -> list[str]:
    links: dict[str, list[str]] = {}
    for each in sorted(verdicts, key=lambda each: each.awaits_runs):
        links.setdefault(each.words, []).append(each.link)
    waiting = any(each.awaits_runs for each in verdicts)
    yet = " *Yet* means that those runs aren't all made, so its figures are preliminary." * waiting
    return [
        table(["verdict", "claims"], [[words, ", ".join(own)] for words, own in links.items()]),
        f"A claim is *reproduced* if its whole {params.confidence:.0%} interval is where the claim says, and "
        "*contradicted* if none of it is. Its measure, the smallest effect that matters and the size of its "
        f"sample are fixed before the runs that decide it.{yet} [The manual](../docs/study.md#claims) gives "
        "the sources, the method and the limits. The `report` stage writes this page from "
        "[the tables](../docs/study.md#tables).",
        TERMS,
    ]


def publish(tables: Tables, figures: Mapping[Path, str], *, upload: bool) -> None:
    """A run for each stage that the report draws on, in that stage's group, with all of its tables."""
    for folder in sorted({Path(name).parent for name in tables} | {Path("claims")}):
        files = (path.relative_to(RESULTS / folder) for path in (RESULTS / folder).rglob("*.csv"))
        own = {name: tables[f"{folder}/{name}"] for name in sorted({Path(f.parts[0]).stem for f in files})}
        pictures = {path.stem: path for path, stage in figures.items() if stage == folder.name}
        content = [each.to_csv() for each in own.values()], [path.read_bytes() for path in pictures.values()]
        key = hashlib.sha256(repr(content).encode()).hexdigest()
        record = Record(key=key, name=f"{folder.name} results", tables=own, pictures=pictures)
        Tracker(runs_folder(), group=folder.name, upload=upload).log(record)
