"""`results/report.md` and its figures, from the tables and the verdicts alone. They also go to W&B."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arc_tasks import write_atomically
from arclab.tracking import Record, Tracker
from pipelines.checkout import runs_folder
from pipelines.report.findings import Claim
from pipelines.report.sections import Section, figures_of, fill, fill_whole, table
from pipelines.study import Study, declared
from pipelines.tables import RESULTS, Tables, read_json, write_picture

NO_RUNS = "no runs to judge"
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
- A verdict is **inconclusive** if its interval includes the rule's threshold, or if there are no runs \
to judge.
- **Points** are percentage points. A range in brackets after a figure is its interval."""


def main(study: Study) -> None:
    evidence, claims = study.evidence(), read_json("claims.json")
    settings = study.claims.model_dump(mode="json")
    figures = {f"{id}.{name}": value for id in claims for name, value in figures_of(id).items()}
    rules = {claim.id: fill(claim.rule, settings[claim.id]) for claim in declared(Claim)}
    pages, pictures = overview(claims, settings), {}
    for section, stage in declared(Section).items():
        content, name = section.write(evidence), f"figures/{section.anchor}.png"
        sentences = fill_whole(re.split(r"(?<=\.) ", content.headline), figures)
        headline = " ".join(sentences) or "Too few runs for a finding."
        title = textwrap.fill(headline, 92, break_on_hyphens=False)
        content.figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
        write_picture(RESULTS / name, content.figure, dpi=110, metadata={"Software": None})
        pictures[RESULTS / name] = stage
        pages += [f"## {section.title}", fill(content.method, figures), f"![{headline}]({name})"]
        pages += [fill(content.findings, figures), *fill_whole(content.footnotes, figures)]
        if verdicts := [f"- **{id}: {claims[id]['verdict']}.** Rule: {rules[id]}." for id in section.claims]:
            pages += ["Verdicts, each with the rule that a reproduced claim must meet:", "\n".join(verdicts)]
    write_atomically(RESULTS / "report.md", ("\n\n".join(pages) + "\n").encode())
    for stale in set(RESULTS.glob("figures/*")) - pictures.keys():
        stale.unlink()
    publish(evidence, pictures, upload=study.upload)


def overview(claims: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    links = {id: f"[{id}](#{section.anchor})" for section in declared(Section) for id in section.claims}
    rows = []
    for claim in declared(Claim):
        id, found = claim.id, claims[claim.id]
        stated = {**settings[id], "n": found["published"].get("solved_runs"), **found["published"]}
        published = fill(claim.published, stated)
        measured = fill(claim.measured or claim.published, figures_of(id)) if found["measured"] else NO_RUNS
        intervals = fill(claim.intervals, found["interval"]) if found["interval"] else "none"
        verdict = f"**{found['verdict']}**" if found["verdict"] == "reproduced" else found["verdict"]
        rows.append([links.get(id, id), claim.statement, published, measured, intervals, verdict])
    verdicts = Counter(found["verdict"] for found in claims.values()).most_common()
    bare = sum(not found["interval"] for found in claims.values())
    interval = f"{settings['confidence']:.0%} interval"
    return [
        f"# {len(rows)} published claims, measured again",
        *([f"> [!WARNING]\n> {' '.join(settings['caveat'].split())}"] if settings["caveat"] else []),
        f"Verdicts: {', '.join(f'{count} {verdict}' for verdict, count in verdicts)}. **{bare} of the "
        f"{len(rows)} claims have no interval**: their verdicts say whether these runs met a rule, and not "
        "how likely other runs are to meet it. Each rule was fixed before its runs, and is stated in the "
        "claim's section. [The manual](../docs/study.md#claims) gives the sources, the method and the "
        "limits. The `report` stage writes this page from [the tables](../docs/study.md#tables).",
        TERMS,
        table(["", "claim", "published", "measured here", interval, "verdict"], rows),
    ]


def publish(tables: Tables, figures: Mapping[Path, str], *, upload: bool) -> None:
    """A run for each stage that the report draws on, in that stage's group, with all of its tables."""
    for folder in sorted({Path(name).parent for name in tables}):
        files = (path.relative_to(RESULTS / folder) for path in (RESULTS / folder).rglob("*.csv"))
        own = {name: tables[f"{folder}/{name}"] for name in sorted({Path(f.parts[0]).stem for f in files})}
        pictures = {path.stem: path for path, stage in figures.items() if stage == folder.name}
        content = [each.to_csv() for each in own.values()], [path.read_bytes() for path in pictures.values()]
        key = hashlib.sha256(repr(content).encode()).hexdigest()
        record = Record(key=key, name=f"{folder.name} results", tables=own, pictures=pictures)
        Tracker(runs_folder(), group=folder.name, upload=upload).log(record)
