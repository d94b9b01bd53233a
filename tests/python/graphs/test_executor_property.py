"""Random nested inputs and outputs, through random ladders, give what the step gives eagerly."""

import collections
import dataclasses
import random
import types

import pytest

from jitney import SEQUENCES, TOKENS, Executor, Input, SparsityScheduler

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("graphs")

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    first: object
    second: object


class Plain:
    def __init__(self, first, second):
        self.first, self.second, self.note = first, second, "no tensor"


def fields(value):
    return value.first, value.second


# How to make each kind of container from two parts, and how to take it apart.
RECORDS = [
    (lambda a, b: (a, b), tuple),
    (lambda a, b: [a, b], tuple),
    (lambda a, b: collections.deque([a, b]), tuple),
    (lambda a, b: {"a": a, 7: b}, dict.values),
    (lambda a, b: collections.OrderedDict(z=a, a=b), dict.values),
    (lambda a, b: types.SimpleNamespace(first=a, second=b), fields),
    (Pair, fields),
    (Record, fields),
]


class Nesting:
    """One random way to nest a number of leaves."""

    def __init__(self, rng, count, kinds):
        self.count = count
        if count > 1:
            self.join, self.split = rng.choice(kinds)
            left = rng.randrange(1, count)
            self.halves = Nesting(rng, left, kinds), Nesting(rng, count - left, kinds)

    def nest(self, leaves):
        if self.count == 1:
            return leaves[0]
        left, right = self.halves
        return self.join(left.nest(leaves[: left.count]), right.nest(leaves[left.count :]))

    def leaves(self, value):
        if self.count == 1:
            return [value]
        assert type(value) is type(self.join(None, None))
        parts = zip(self.halves, self.split(value), strict=True)
        return [leaf for half, part in parts for leaf in half.leaves(part)]


class Model:
    """Each output depends on the same rows of one input, or on none. Fixed sizes are buckets'."""

    def __init__(self, rng):
        self.rng, self.width = rng, rng.choice([1, 1, 3])
        self.ladder = sorted(rng.sample(range(1, 24), rng.randint(2, 5)))
        self.inputs = [self.declare() for _ in range(rng.randint(1, 12))]
        self.state = torch.arange(float(self.ladder[-1] * self.width))
        self.outputs = [
            (rng.choice(self.operations()), rng.randrange(len(self.inputs)))
            for _ in range(rng.randint(1, 6))
        ]
        self.takes = Nesting(rng, len(self.inputs), RECORDS)
        self.gives = Nesting(rng, len(self.outputs) + 1, [*RECORDS, (Plain, fields)])

    def declare(self):
        shape = self.rng.choices([1, 3, *self.ladder], k=self.rng.randrange(3))
        shape.insert(self.rng.randint(0, len(shape)), self.rng.choice([TOKENS, SEQUENCES]))
        dtype = self.rng.choice([torch.int8, torch.int64, torch.bfloat16, torch.float32])
        return Input(shape, dtype, pad=self.rng.randint(-99, -1))

    def operations(self):
        return [
            lambda x: x,
            lambda x: x + 1,
            lambda x: x.movedim(0, -1),
            lambda x: (x * 2).movedim(0, -1),
            lambda x: torch.stack([x] * self.ladder[0]),
            lambda x: x.unsqueeze(0) - x.unsqueeze(1),
            lambda x: self.state[: len(x)],
            lambda x: self.state[: self.ladder[0]] * 2,
        ]

    def __call__(self, inputs):
        tensors = self.takes.leaves(inputs)
        outputs = [operation(tensors[position]) for operation, position in self.outputs]
        return self.gives.nest([tensors[0] + 0, *outputs])

    def draw(self, sequences):
        counts = {TOKENS: sequences * self.width, SEQUENCES: sequences}
        tensors = []
        for given in self.inputs:
            shape = [counts.get(size, size) for size in given.shape]
            tensor = torch.randint(50, [*shape, 2]).to(given.dtype)[..., 0]
            tensors.append(self.rng.choice([tensor, tensor.contiguous(), tensor.cpu()]))
        return tensors

    def assert_gives(self, output, tensors):
        expected = self(self.takes.nest([tensor.to(self.state.device) for tensor in tensors]))
        pairs = zip(self.gives.leaves(output), self.gives.leaves(expected), strict=True)
        for got, wanted in pairs:
            torch.testing.assert_close(got, wanted, rtol=0, atol=0)


@pytest.mark.parametrize("seed", range(25))
def test_an_executor_equals_eager(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    model, is_lazy = Model(rng), rng.random() < 0.3
    with Executor(
        lambda frame: model(frame.inputs),
        model.takes.nest(model.inputs),
        buckets=model.ladder,
        num_decoding_tokens=model.width,
        capture_on_first_use=is_lazy,
        eager_fallback=True,
    ) as executor:
        executor.warmup([] if is_lazy else [0])
        for _ in range(12):
            tensors = model.draw(rng.randint(1, model.ladder[-1] + 1))
            model.assert_gives(executor.step(model.takes.nest(tensors)), tensors)


@pytest.mark.parametrize("seed", range(10))
def test_a_scheduler_equals_eager(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    model = Model(rng)

    def sample(n):
        tensors = [tensor.to(model.state.device) for tensor in model.draw(n)]
        return {"all": model.takes.nest(tensors)}

    with SparsityScheduler(model.ladder[-1], buckets=model.ladder) as scheduler:
        scheduler.warmup(lambda inputs: model(inputs["all"]), sample)
        for index in rng.choices(range(len(model.ladder)), k=8):
            tensors = model.draw(model.ladder[index])
            model.assert_gives(scheduler.replay(index, {"all": model.takes.nest(tensors)}), tensors)
