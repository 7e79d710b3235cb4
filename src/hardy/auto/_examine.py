"""The main job: check a table's columns, learn from its rows, and put the result to the test."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hardy import diagnose, tables
from hardy._features import Examples
from hardy._findings import Finding
from hardy._groups import Grouping
from hardy._progress import announce
from hardy._trials import Predictor, single_threaded_blas
from hardy._types import Array, Floats, Ints
from hardy._words import count, join, percent
from hardy.auto._aiming import Aiming
from hardy.auto._candidates import is_large
from hardy.auto._classify import learn_classes
from hardy.auto._deployment import Adapting, Deployment
from hardy.auto._domains import domains_to_leave_out, leave_domains_out
from hardy.auto._goal import Goal
from hardy.auto._holdout import Holdout, hold_out
from hardy.auto._lesson import Blend, Lesson
from hardy.auto._regress import learn_values
from hardy.noise import Judgement
from hardy.shift import Shift
from hardy.subgroups import Outcomes, state_slices
from hardy.tables import Columns, Context, Schema, Spelling, Split, Survey, Table, Target
from hardy.trees import BoostedTrees

NOT_ADAPTED = "It was not adapted to the deployment rows, as that would undo the goal."


@dataclass(frozen=True)
class Problem:
    """The rows that have a target, with each column in its role."""

    inputs: Columns
    target: Target | None
    context: Context
    spelling: Spelling
    keep: Collection[str] = ()
    categorical: Collection[str] = ()
    goal: Goal = field(default_factory=Goal)
    deploy: Table | None = None


@dataclass
class Outcome:
    schema: Schema
    findings: list[Finding]
    judgement: Judgement | None = None
    evaluation: diagnose.Evaluation | None = None
    subgroups: list[diagnose.SubgroupTable] = field(default_factory=list)
    slices: diagnose.SubgroupTable | None = None
    domains: diagnose.DomainTable | None = None
    shift: Shift | None = None
    method: list[str] = field(default_factory=list)
    model: Predictor | None = None


def examine(problem: Problem, numbers: Ints, rng: np.random.Generator, *, fit: bool) -> Outcome:
    """Run every check on the rows with those `numbers`. With `fit`, also train the final model."""
    if problem.target is not None:
        problem.goal.check(problem.target.task)
    announce("Checking the columns")
    survey = tables.survey_columns(
        problem.inputs, problem.spelling, problem.keep, problem.categorical
    )
    outcome, target = Outcome(survey.schema, survey.findings), problem.target
    outcome.findings += diagnose.check_columns(survey.inputs)
    outcome.findings += _clusters(problem, survey, numbers, outcome.findings)
    copies = _copies(survey, target, outcome.findings)
    deployment = None if problem.deploy is None else Deployment.read(problem.deploy, survey.schema)
    if target is None:
        if deployment:
            with single_threaded_blas():
                outcome.shift = deployment.compare(survey.features(), copies)
        return outcome
    examples = _examples(problem, target, survey)
    if target.task == "regress":
        outcome.findings += diagnose.check_target(target)
    holdout = hold_out(
        target, copies, problem.context, survey, problem.spelling, rng, outcome.findings
    )
    examples = replace(examples, groups=holdout.groups)

    with single_threaded_blas():
        fit_all = _learn_and_test(problem, target, examples, holdout, deployment, outcome)
        if fit:
            announce("Training on all rows")
            outcome.model = fit_all()
    return outcome


def _clusters(
    problem: Problem, survey: Survey, numbers: Ints, findings: list[Finding]
) -> list[Finding]:
    labels, target = dict(problem.context.subgroups), problem.target
    if target is not None and target.classes is not None:
        labels[target.name] = tables.as_series(target.classes).gather(target.values)
    reported = {f.columns[0] for f in findings if f.kind in ("fill-value", "wild-cells")}
    return list(diagnose.check_clusters(survey.inputs, labels, numbers, reported))


def _copies(survey: Survey, target: Target | None, findings: list[Finding]) -> Ints:
    """Number the rows so that duplicates share a number, and report on them."""
    if not survey.inputs:
        return np.empty(0, dtype=int)
    copies = survey.copies
    if copies.max() + 1 < len(copies):
        findings += diagnose.check_duplicates(copies, target)
    elif (distinct := survey.distinct.max() + 1) < len(copies):
        message = (
            f"The inputs take only {count(distinct, 'combination')} of values, so rows "
            "coincide by chance and were not treated as duplicates."
        )
        findings.append(Finding("duplicates", "info", message))
    return copies


def _examples(problem: Problem, target: Target, survey: Survey) -> Examples:
    examples = Examples.of(survey.features(), target.values, target.n_classes)
    for name, cells in problem.context.weight.items():
        weights = tables.read_weights(name, cells, problem.spelling)
        examples.weights[:] = weights / weights.mean()
    for name, cells in problem.context.trusted.items():
        examples.trusted[:] = tables.read_flags(name, cells)
    return examples


def _learn_and_test(
    problem: Problem,
    target: Target,
    examples: Examples,
    holdout: Holdout,
    deployment: Deployment | None,
    outcome: Outcome,
) -> Callable[[], Predictor]:
    """Make every choice on the training rows alone, then judge all rows and score the test rows.

    Return a function that repeats those choices on all rows.
    """
    groupings = tables.read_groupings(problem.context.subgroups, problem.spelling)
    named = problem.goal.named_groups(groupings)
    domains = tables.read_groupings(problem.context.domain, problem.spelling)
    for column, grouping in domains.items():
        domains_to_leave_out(column, grouping)  # refuses a useless column before any training
    split = holdout.split
    lesson, blend, plain, opinions = _learn(examples, split)
    predicted = lesson.predictions(examples, opinions)
    judgement = outcome.judgement = lesson.judge(examples, opinions)
    outcome.findings += diagnose.check_labels(judgement, target)
    outcome.method = _method(lesson, len(examples), outcome.schema)

    for column, grouping in domains.items():
        outcome.domains = leave_domains_out(column, grouping, lesson, examples, opinions, predicted)
        outcome.findings += diagnose.check_domains(outcome.domains)

    model: Predictor = blend
    aiming = None
    if problem.goal.name != "average":
        aiming = Aiming(
            problem.goal, named, lesson, examples, opinions, predicted, split, outcome.schema
        )
        model, predicted = aiming.pursuit.aim(blend), aiming.predictions()
        outcome.method.insert(-1, aiming.pursuit.method)

    announce("Scoring beside a plain model")
    if split.test.any():
        test = examples[split.test]
        models = {"hardy": predicted[split.test], "plain": plain.predict(test.features)}
        correction = None if judgement.correction is None else judgement.correction[split.test]
        scores = diagnose.compare(test, models["hardy"], models["plain"], correction)
        leading = diagnose.importance(model.predict, test.features, outcome.schema, plain.gains())
        evaluation = diagnose.Evaluation(len(test), holdout.phrase, scores, leading)
        if aiming:
            score, trade_off = aiming.test(models["plain"], correction, target)
            evaluation = replace(evaluation, scores=[score, *scores], trade_off=trade_off)
        outcome.evaluation = diagnose.add_curves(evaluation, test, target, models, correction)
    outcome.findings += diagnose.check_leaks(examples, split, outcome.schema, target.name)
    _find_weak_parts(examples, predicted, groupings, holdout, outcome)

    def fit_all() -> Predictor:
        blend = lesson.fit(examples, opinions)
        return aiming.pursuit.refitted(aiming.sample()).aim(blend) if aiming else blend

    if deployment is None:
        return fit_all
    adapting = Adapting(deployment, lesson, examples, opinions, predicted, model)
    outcome.method.append(NOT_ADAPTED if aiming else adapting.choose())
    outcome.shift = adapting.describe(target)
    return partial(adapting.adapted, fit_all)


def _learn(examples: Examples, split: Split) -> tuple[Lesson, Blend, BoostedTrees, Array]:
    """Return the training rows' lesson, blend and plain model, and every row's opinions."""
    train, folds = examples[split.train], split.folds[split.train]
    learn = learn_classes if examples.n_classes else learn_values
    lesson: Lesson = learn(train, folds // 2 if is_large(train) and folds.max() > 1 else folds)

    announce("Training for the held-out test")
    blend = lesson.fit(train, lesson.opinions)
    is_shared = lesson.trials[0] is lesson.plain
    plain = blend.members[0] if is_shared else lesson.plain.refit(train)
    assert isinstance(plain, BoostedTrees)
    del train
    opinions = np.empty((len(examples), *lesson.opinions.shape[1:]), lesson.opinions.dtype)
    opinions[split.train] = lesson.opinions
    if not split.train.all():
        opinions[~split.train] = blend.opinions(examples.features[~split.train])
    return lesson, blend, plain, opinions


def _find_weak_parts(
    examples: Examples,
    predicted: Floats,
    groupings: dict[str, Grouping],
    holdout: Holdout,
    outcome: Outcome,
) -> None:
    outcomes = Outcomes.of(examples.y, predicted)
    if holdout.is_later:  # only those rows were predicted from the past alone
        later = holdout.split.test
        examples, outcomes = examples[later], outcomes[later]
        groupings = {name: grouping.among(later) for name, grouping in groupings.items()}
    outcome.subgroups = diagnose.score_subgroups(groupings, outcomes)
    slices = state_slices(examples.features, outcome.schema, outcomes, examples.groups)
    outcome.slices = diagnose.tabulate_slices(slices)
    outcome.findings += diagnose.check_subgroups(outcome.subgroups)
    outcome.findings += diagnose.check_slices(slices)


def _method(lesson: Lesson, rows: int, schema: Schema) -> list[str]:
    ranked = sorted(zip(lesson.shares, lesson.trials, strict=True), key=lambda pair: -pair[0])
    blend = join(f"{trial.name} ({percent(share)})" for share, trial in ranked)
    treatment = "with suspect rows down-weighted or repaired" if lesson.is_cleaned else "as given"
    return [
        f"Candidate models were cross-validated on {count(len(schema.encoders), 'input column')}. "
        "The held-out rows took no part in any choice.",
        f"The model is a blend of {blend}, trained on the targets {treatment}.",
        f"The model that is saved repeats that recipe on all {count(rows, 'row')}, so the scores "
        "above come from a model with less data than it has.",
    ]
