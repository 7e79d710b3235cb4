"""The main job: check a table's columns, learn from its rows, and put the result to the test."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np

from hardy import diagnose, tables
from hardy._features import Examples
from hardy._findings import Finding
from hardy._groups import Grouping
from hardy._progress import announce
from hardy._trials import Predictor, single_threaded_blas
from hardy._types import Floats, Ints
from hardy._words import count, join, percent
from hardy.auto._aiming import Aiming
from hardy.auto._deployment import Adapting, Deployment
from hardy.auto._domains import LeavingOut
from hardy.auto._goal import Goal
from hardy.auto._holdout import Holdout, hold_out
from hardy.auto._learned import Learned
from hardy.auto._lesson import Lesson
from hardy.noise import Judgement
from hardy.shift import Shift
from hardy.subgroups import Outcomes, state_slices
from hardy.tables import Columns, Context, Schema, Spelling, Survey, Table, Target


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
        findings += diagnose.check_duplicates(survey.inputs, copies, target)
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
    """Learn, judge every row and score the model. Return a function that fits it on all rows."""
    groupings = tables.read_groupings(problem.context.subgroups, problem.spelling)
    named = problem.goal.named_groups(groupings)
    domains = tables.read_groupings(problem.context.domain, problem.spelling)
    plans = [LeavingOut.of(column, grouping) for column, grouping in domains.items()]

    learned = Learned.of(examples, holdout.split)
    outcome.judgement = learned.lesson.judge(examples, learned.opinions)
    outcome.findings += diagnose.check_labels(outcome.judgement, target)
    aiming = Aiming(problem.goal, named, learned, outcome.schema)
    outcome.method = _method(learned.lesson, len(examples), outcome.schema, aiming.pursuit.method)
    for plan in plans:
        outcome.domains = plan.run(learned)
        outcome.findings += diagnose.check_domains(outcome.domains)

    announce("Scoring beside a plain model")
    if holdout.split.test.any():
        outcome.evaluation = _evaluate(aiming, target, holdout, outcome.judgement.correction)
    outcome.findings += diagnose.check_leaks(examples, holdout.split, outcome.schema, target.name)
    _find_weak_parts(examples, aiming.predicted, groupings, holdout, outcome)
    if deployment is None:
        return aiming.fit_all
    adapting = Adapting(deployment, aiming)
    outcome.method.append(adapting.method)
    outcome.shift = adapting.describe(target)
    return adapting.fit_all


def _evaluate(
    aiming: Aiming, target: Target, holdout: Holdout, correction: Floats | None
) -> diagnose.Evaluation:
    rows, plain = holdout.split.test, aiming.learned.plain
    test, correction = (
        aiming.learned.examples[rows],
        None if correction is None else correction[rows],
    )
    models = {"hardy": aiming.predicted[rows], "plain": plain.predict(test.features)}
    scores = diagnose.compare(test, models["hardy"], models["plain"], correction)
    leading = diagnose.importance(aiming.model.predict, test.features, aiming.schema, plain.gains())
    evaluation = diagnose.Evaluation(len(test), holdout.phrase, scores, leading)
    if aiming.has_goal:
        score, trade_off = aiming.test(models["plain"], correction, target)
        evaluation = replace(evaluation, scores=[score, *scores], trade_off=trade_off)
    return diagnose.add_curves(evaluation, test, target, models, correction)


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


def _method(lesson: Lesson, rows: int, schema: Schema, for_goal: str) -> list[str]:
    ranked = sorted(zip(lesson.shares, lesson.trials, strict=True), key=lambda pair: -pair[0])
    blend = join(f"{trial.name} ({percent(share)})" for share, trial in ranked)
    treatment = "with suspect rows down-weighted or repaired" if lesson.is_cleaned else "as given"
    return [
        f"Candidate models were cross-validated on {count(len(schema.encoders), 'input column')}. "
        "The held-out rows took no part in any choice.",
        f"The model is a blend of {blend}, trained on the targets {treatment}.",
        *filter(None, [for_goal]),
        f"The model that is saved repeats that recipe on all {count(rows, 'row')}, so the scores "
        "above come from a model with less data than it has.",
    ]
