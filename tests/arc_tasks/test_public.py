import pytest

from arc_tasks import InputError, known_answers, load, load_all, load_answers, sample


@pytest.mark.parametrize(
    ("split", "tasks", "outputs"),
    [("arc1/train", 400, 416), ("arc1/eval", 400, 419), ("arc2/train", 1000, 1076), ("arc2/eval", 120, 167)],
)
def test_every_public_task_passes_the_checks(split, tasks, outputs):
    answers = load_answers([split])
    assert (len(answers), sum(map(len, answers.values()))) == (tasks, outputs)


def test_unusual_public_tasks():
    tasks = load_all(["9edfc990", "27a28665", "8dab14c2", "60c09cac", "c909285e", "27a28665"])
    assert [len(task.test_inputs) for task in tasks] == [1, 3, 4, 1, 1]


def test_a_bare_id_means_arc1():
    assert load("ac0c5833") == load("arc1/ac0c5833") != load("arc2/train/ac0c5833")
    with pytest.raises(InputError, match=r"arc2/train/ac0c5833: duplicate .* arc1/eval/ac0c5833"):
        load_all(["ac0c5833", "arc2/ac0c5833"])


def test_a_bare_id_is_refused_exactly_where_its_copies_answers_differ():
    first, second = load_answers(["arc1/train", "arc1/eval"]), load_answers(["arc2/train", "arc2/eval"])
    differing = {id for id in first.keys() & second.keys() if first[id] != second[id]}
    assert len(differing) == 33
    others = {id: answer for id, answer in (first | second).items() if id not in differing}
    assert load_answers(list(others)) == others
    for id in differing:
        with pytest.raises(InputError, match=f"write arc1/{id} .* or arc2/{id},"):
            load_answers(id)


@pytest.mark.parametrize("read", [load_answers, known_answers])
def test_the_task_that_was_solved_says_which_copy_a_bare_id_means(read):
    id, names = "27a28665", ("arc1/27a28665", "arc2/27a28665")
    assert [read(id, [load(name)]) for name in names] == [read(name) for name in names]
    for tasks in ([], [load(name) for name in names], [load("0962bcdd")]):
        with pytest.raises(InputError, match="different orders"):
            read(id, tasks)


def test_samples_are_nested_and_never_change():
    ids = [task.id for task in sample("arc1/train", 96, seed=0)]
    assert len(set(ids)) == 96
    assert ids[:3] == ["a3325580", "1fad071e", "e3497940"]
    assert ids[:24] == [task.id for task in sample("arc1/train", 24, seed=0)]
    assert ids[:24] != [task.id for task in sample("arc1/train", 24, seed=1)]


@pytest.mark.parametrize(("split", "n"), [("arc1/train", 401), ("arc1/train", -1), ("train", 1)])
def test_an_impossible_sample_is_refused(split, n):
    with pytest.raises(InputError, match=split):
        sample(split, n, seed=0)


def test_the_design_and_check_sets_share_no_task_with_each_other_or_an_evaluation_set():
    names = ("arc1/design", "arc1/check", "arc2/design", "arc1/eval")
    ids = [{task.id for task in load_all(name)} for name in names]
    assert ([len(each) for each in ids], len(set().union(*ids))) == ([304, 96, 233, 400], 1033)
    assert ids[1] == {task.id for task in sample("arc1/train", 96, seed=0)}
