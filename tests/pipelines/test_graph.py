"""What `dvc.yaml` declares, against what the stages import and read."""

from pathlib import Path

import grimp
import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from pipelines import claims, report
from pipelines.params.study import TABLE_STAGES, check, read_yaml
from pipelines.profiles import ROOT, overridden, prepare

STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}
PACKAGES = [path.parent.name for path in ROOT.glob("packages/*/__init__.py")]
STUDY = check(overridden({}))


@pytest.fixture(scope="module")
def imports():
    """A package's imports for type checking count, since it loads them late. A stage's are only types."""
    whole = grimp.build_graph("pipelines", *PACKAGES, cache_dir=None)
    real = grimp.build_graph("pipelines", *PACKAGES, cache_dir=None, exclude_type_checking_imports=True)

    def files_imported_by(stage):
        found, todo = set(), [f"pipelines.{stage}"]
        while todo:
            if (module := todo.pop()) not in found:
                found.add(module)
                graph = real if module.startswith("pipelines") else whole
                todo += graph.find_modules_directly_imported_by(module)
        return {file_of(module) for module in found}

    return files_imported_by


def file_of(module):
    path = Path("" if module.startswith("pipelines") else "packages", *module.split("."))
    return path / "__init__.py" if (ROOT / path).is_dir() else path.with_suffix(".py")


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports_and_no_other(stage, imports):
    declared = [dep for dep in STAGES[stage]["deps"] if dep.startswith(("pipelines/", "packages"))]
    files = imports(stage)
    if stage not in ("fingerprints", *TABLE_STAGES):
        files = {file for file in files if file.is_relative_to("pipelines")}
        assert "results/fingerprints/tasks.json" in STAGES[stage]["deps"]
    assert [file for file in files if not any(map(file.is_relative_to, declared))] == []
    assert [dep for dep in declared if not any(file.is_relative_to(dep) for file in files)] == []


@pytest.mark.parametrize("stage", [claims, report])
def test_claims_and_report_depend_on_the_tables_that_they_read(stage):
    deps = STAGES[stage.__name__.removeprefix("pipelines.")]["deps"]
    declared = {dep.removesuffix(".csv") for dep in deps if dep.startswith("results/") and ".json" not in dep}
    assert declared == {f"results/{name}" for name in stage.TABLES}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The full profile, with each stage's params noted as DVC notes them after a run."""
    folder = tmp_path_factory.mktemp("project")
    prepare(folder, {}, store=folder / "store")
    config = {"core": {"site_cache_dir": str(tmp_path_factory.mktemp("site"))}}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with Repo(config=config) as repo:
            for params in (params for stage in repo.index.stages for params in stage.params):
                params.save()
            yield repo


def settings(values, prefix=""):
    for key, value in values.items():
        yield from settings(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}"]


def test_every_setting_is_declared_by_its_own_stage_alone(project):
    for setting in settings(overridden({})):
        section, key, *rest = setting.split(".")
        readers = {
            stage.addressing
            for stage in project.index.stages
            for params in stage.params
            for declared in params.params
            if f"{setting}.".startswith(f"{declared}.")
        }
        own = {f"{section}@{part}" for part in STUDY.parts(section)} or {section}
        if section == "compute":
            assert readers == set()
        elif section == "qwen":
            adapt = {f"qwen_adapt@{part}" for part in STUDY.qwen.parts}
            tuned = {"qwen_search", *adapt}
            others = {"adaptation": tuned, "search": tuned, "losses": adapt, "parts": {"claims", *adapt}}
            assert readers == (others | {"tasks": {"qwen_pretrain", *tuned}}).get(key, {"qwen_pretrain"}), (
                setting
            )
        elif section == "claims":
            assert readers - {"calibration"} == {"claims", "report"}
            assert ("calibration" in readers) == (key in ("confidence", "resamples", "seed"))
        elif (section, key) == ("baseline", "parts"):
            assert readers == {f"baseline@{rest[0]}", "calibration", "claims"}
        elif (section, key) == ("evaluation", "parts"):
            assert readers == {f"evaluation@{rest[0]}", "solvers"}
        elif (section, key) == ("ensemble", "arms"):
            assert readers == {f"ensemble@{rest[0]}", "ensemble_fit"}
        elif key in ("parts", "tasks") and STUDY.parts(section):
            assert readers == {"claims"}, setting  # a part's name is in its command
        else:
            assert readers == own, setting


def parts(name):
    return [name] if "@" in name else [f"{name}@{part}" for part in STUDY.parts(name)] or [name]


def test_the_launcher_and_dvc_agree_on_the_parts(project):
    ours = {part for stage in STAGES for part in parts(stage)}
    assert {stage.addressing for stage in project.index.stages} == ours


def test_the_full_study_s_workflow_runs_each_part_that_trains_once():
    jobs = read_yaml(ROOT / ".github/workflows/study.yml")["jobs"]["measure"]["strategy"]["matrix"]["stages"]
    run = [part for job in jobs for name in job.split() for part in parts(name)]
    training = STAGES.keys() - {"fingerprints", *TABLE_STAGES}
    assert sorted(run) == sorted(part for stage in training for part in parts(stage))


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ({"compute.jobs": 1, "compute.accelerator": "cpu"}, set()),
        ({"claims.C1.above": 0.5}, {"claims", "report"}),
        ({"baseline.parts.eval-2.places": [21, 30]}, {"baseline@eval-2", "calibration", "claims"}),
    ],
)
def test_dvc_finds_stale_only_what_a_change_touches(project, change, stale):
    YAML(typ="safe").dump(overridden(change), Path("params.yaml"))
    changed = [stage for stage in project.index.stages if any(p.workspace_status() for p in stage.params)]
    assert {stage.addressing for stage in changed} == stale


@pytest.mark.filterwarnings("ignore:_NoneStep.value:DeprecationWarning")  # DVC's use of pygtrie
def test_the_report_runs_after_every_stage_of_the_study(project):
    graph = project.index.graph
    [last] = [stage for stage in graph if stage.addressing == "report"]
    others = {stage.addressing for stage in set(graph) - set(graph.successors(last))}
    solvers = {"conditioned", "ablation", "search", "ensemble", "ensemble_fit", "ensemble_check"}
    solvers |= {"evaluation", "solvers"}
    assert {stage.partition("@")[0] for stage in others} == {"report", "fingerprints", *solvers}


@pytest.mark.filterwarnings("ignore:_NoneStep.value:DeprecationWarning")
def test_every_stage_that_trains_runs_after_the_fingerprints(project):
    graph = project.index.graph
    [first] = [stage for stage in graph if stage.addressing == "fingerprints"]
    others = {stage.addressing for stage in set(graph) - set(graph.predecessors(first))}
    assert others == {"fingerprints", *TABLE_STAGES}
