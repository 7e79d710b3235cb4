"""Arithmetic on modules and state dicts, against the same sums in float64."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from hardy import InputError
from hardy.merge import Sweep, Weights, average, interpolate, sweep, task_vector

FLOATS = [torch.float32, torch.bfloat16, torch.float16, torch.float64]


def states(count, dtype=torch.float32, seed=0):
    draw = torch.Generator().manual_seed(seed)
    shapes = {"wide": (3, 100_000), "scalar": (), "empty": (0, 4), "turned": (5, 7)}
    made = [
        {name: torch.randn(shape, generator=draw).to(dtype) for name, shape in shapes.items()}
        for _ in range(count)
    ]
    return [state | {"turned": state["turned"].T} for state in made]


def network(seed, classes=2):
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, classes))
    for _ in range(seed + 1):
        model((seed + 1) * 5 * torch.randn(20, 3))
    return model.eval()


def same(first, second):
    return first.keys() == second.keys() and all(
        first[name].dtype == second[name].dtype and torch.equal(first[name], second[name])
        for name in first
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_analogy_is_the_exact_sum_rounded_once(dtype):
    base, a, b, c = given = states(4, dtype)
    before = copy.deepcopy(given)
    vectors = [task_vector(base, tuned) for tuned in (a, b, c)]
    result = (base + 0.7 * (vectors[2] + vectors[1] - vectors[0])).state_dict()
    for name, ours in result.items():
        exact = base[name].double() * 0.3 + 0.7 * (c[name].double() + b[name] - a[name])
        slack = 1e-14 if dtype == torch.float64 else 3e-6
        assert ours.dtype == dtype
        assert torch.allclose(ours.double(), exact, torch.finfo(dtype).eps / 2, slack)
    assert all(map(same, given, before))


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_ends_and_the_mean_of_copies_are_exact(dtype):
    a, b = states(2, dtype)
    assert same(interpolate(a, b, 0).state_dict(), a)
    assert same(interpolate(a, b, 1).state_dict(), b)
    assert same(average([a] * 7).state_dict(), a)


def test_task_vectors_give_interpolation_and_averages():
    base, *tuned = map(Weights, states(4))
    pairs = [
        (base + np.float64(0.3) * (tuned[0] - base), interpolate(base, tuned[0], 0.3)),
        (base + sum(model - base for model in tuned) / 3, average(tuned)),
        (average(tuned, [2, 6, 0]), interpolate(tuned[1], tuned[0], 0.25)),
        (base - (tuned[0] - base), interpolate(base, tuned[0], -1)),
    ]
    for ours, theirs in pairs:
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_task_vector_keeps_small_changes_and_has_no_counters():
    base = {"w": torch.tensor([256.0], dtype=torch.bfloat16), "steps": torch.tensor(1)}
    tuned = {"w": torch.tensor([2**-10], dtype=torch.bfloat16), "steps": torch.tensor(5)}
    assert same(task_vector(base, tuned).state_dict(), {"w": torch.tensor([2**-10 - 256])})


def test_half_precision_is_summed_wide_and_overflow_is_named():
    low, high = ({"w": torch.tensor([x], dtype=torch.float16)} for x in (-60000, 60000))
    assert interpolate(low, high).state_dict()["w"] == 0
    with pytest.raises(InputError, match="'w' overflows float16"):
        interpolate(low, high, 2).state_dict()


def test_a_shared_infinity_is_a_mask_and_any_other_is_damage():
    a, b, bad = (
        {"w": torch.tensor([x, y])} for x, y in ((-np.inf, 0.0), (-np.inf, 2.0), (0, np.nan))
    )
    assert interpolate(a, b).state_dict()["w"].tolist() == [-np.inf, 1]
    with pytest.raises(InputError, match="'w' is not finite"):
        interpolate(a, bad).state_dict()


def test_weights_are_those_of_the_moment_they_were_taken():
    model = network(0)
    before = Weights(model)
    model[0].bias.data += 2
    assert torch.allclose((model - before).state_dict()["0.bias"], torch.tensor(2.0))


def test_a_module_comes_back_as_a_copy_with_the_nearer_counters():
    a, b = network(0), network(3)
    mixed = interpolate(a, b, 0.75).module()
    assert torch.allclose(mixed[0].weight, a[0].weight.lerp(b[0].weight, 0.75), atol=1e-7)
    assert torch.allclose(mixed[1].running_var, a[1].running_var.lerp(b[1].running_var, 0.75))
    assert mixed[1].num_batches_tracked == 4
    assert interpolate(a, b, 0.5).module()[1].num_batches_tracked == 1
    assert same(a.state_dict(), network(0).state_dict())


def test_negation_never_makes_a_variance_negative():
    base, tuned = network(0), network(3)
    assert (2 * base[1].running_var - tuned[1].running_var).min() < 0
    assert (base - task_vector(base, tuned)).module()(torch.randn(5, 3)).isfinite().all()


def test_with_a_frozen_encoder_interpolating_averages_the_logits():
    a, x = network(0), torch.randn(9, 3)
    b = copy.deepcopy(a)
    b[2].reset_parameters()
    assert torch.allclose(interpolate(a, b, 0.3).module()(x), a(x).lerp(b(x), 0.3), atol=1e-6)


def test_a_new_head_is_refused_until_it_is_named():
    base, tuned = network(0, classes=2), network(1, classes=5)
    with pytest.raises(InputError, match=r"'2.weight' is .* \(2, 4\) .* but .* \(5, 4\)"):
        interpolate(base, tuned).module()
    mixed = interpolate(base, tuned).like(tuned, heads="2").module()
    assert torch.equal(mixed[2].weight, tuned[2].weight)
    assert torch.allclose(mixed[0].weight, (base[0].weight + tuned[0].weight) / 2, atol=1e-7)
    with pytest.raises(InputError, match="has a module 'classifier'"):
        interpolate(base, tuned).like(tuned, heads=["2", "classifier"]).module()


def test_ties_are_kept_and_a_broken_tie_is_refused():
    tied = [{"embed": (w := torch.randn(4, 2)), "out": w} for _ in range(2)]
    result = average(tied).state_dict()
    assert result["embed"] is result["out"]
    assert same(average([tied[0], {"embed": tied[1]["embed"]}]).state_dict(), result)
    with pytest.raises(InputError, match="'out' is tied to 'embed'"):
        average([tied[0], tied[1] | {"out": torch.randn(4, 2)}]).state_dict()


def test_the_prefix_of_a_wrapped_model_is_matched():
    a, b = network(0), network(1)
    wrapped = {f"module.{name}": value for name, value in b.state_dict().items()}
    assert same(average([a, wrapped]).state_dict(), average([a, b]).state_dict())
    assert average([wrapped, a]).state_dict().keys() == wrapped.keys()


ONE = {"w": torch.ones(2, 2)}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (ONE | {"extra.bias": torch.zeros(2)}, "'extra.bias' is in the state dict but not"),
        ({"w": torch.ones(2, 2).int(), "x": torch.ones(1)}, "float32 .* but int32"),
        ({"w": torch.ones(2, 2, dtype=torch.float8_e4m3fn)}, "not quantised"),
        ({"w": torch.ones(2, 2, device="meta")}, "not a tensor in memory"),
        ({"state_dict": ONE, "epoch": 3}, "'state_dict' .* is not a tensor"),
        ({"q.lora_A.weight": torch.ones(1)}, "LoRA"),
        ({}, "no floating-point"),
        ([1, 2], "not list"),
    ],
)
def test_what_cannot_be_added_is_named(other, message):
    with pytest.raises(InputError, match=message):
        average([ONE, other]).state_dict()


def test_packed_whole_numbers_are_not_taken_for_counters():
    a, b = (ONE | {"packed": torch.full((2, 2), n, dtype=torch.uint8)} for n in (1, 2))
    assert same(average([a, a]).state_dict(), a)
    with pytest.raises(InputError, match="'packed' is a matrix of whole numbers"):
        average([a, b]).state_dict()


def test_mistaken_arithmetic_is_refused(tmp_path):
    a, b = Weights(network(0)), Weights(network(1))
    mistakes = {
        "divide it by 2": lambda: (a + b).module(),
        "add it to a model": lambda: (a - b).save(tmp_path / "out"),
        "finite number": lambda: a * float("nan"),
        "not a module": lambda: Weights(ONE).module(),
        "one weight for each": lambda: average([a, b], [1]),
        "none below": lambda: average([a, b], [2, -1]),
        "needs a model": lambda: average([]),
        "two scores": lambda: sweep(a, b, lambda model: 1),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()


def test_a_sweep_follows_a_model_or_a_vector(tmp_path):
    a, b = network(0), network(1)

    def evaluate(model):
        return model[0].bias[0].item(), model[0].bias[1].item()

    to_model, along = (sweep(a, end, evaluate, [0, 0.5, 1]) for end in (b, task_vector(a, b)))
    assert (to_model.home[0], to_model.shifted[2]) == (evaluate(a)[0], evaluate(b)[1])
    assert along.home == pytest.approx(to_model.home, abs=1e-6)
    (line,) = to_model.plot(tmp_path / "curve.png").lines
    assert list(line.get_ydata()) == to_model.shifted
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_best_coefficient_gives_up_little_at_home():
    curve = Sweep([0, 0.5, 1], home=[80, 89.5, 90], shifted=[75, 72, 60])
    assert [curve.best(tolerance) for tolerance in (0, 0.01, 0.2)] == [1, 0.5, 0]
