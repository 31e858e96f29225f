"""Finds the branches and loops in a graph that has them as Switch and Merge nodes.

A node's context lists those that it is inside. The nodes that lead into one (Switch, Enter) and
out of one (Merge, Exit) belong to the context around it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graphflow._src.interop.tensorflow.importing.specs import Source, Spec, in_order

PASS_ON = "Enter", "Identity", "Switch"  # the ops whose output is their first input
_OLD_NAMES = {
    **{f"Ref{op}": op for op in ("Switch", "Merge", "Enter", "Exit", "NextIteration")},
    **{op: f"{op}V2" for op in ("Stack", "StackPush", "StackPop")},
}


@dataclass(frozen=True)
class Branch:
    origin: Source  # the predicate, from before any op that passes it on
    taken: int
    predicate: Source = field(compare=False)


class Variable(NamedTuple):
    """A value that a loop carries."""

    merge: Spec
    start: Source
    next: Source


@dataclass(eq=False)
class Frame:
    enters: list[Spec] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    # Each Exit, and the name of the Merge whose last value it gives.
    exits: list[tuple[Spec, str]] = field(default_factory=list)
    condition: str = ""
    # For a loop that computes a gradient, the loop whose values it pops from stacks.
    forward: Frame | None = None


Context = tuple[Branch | Frame, ...]


class Choice(NamedTuple):
    """A Merge of a cond, and its input for a false and for a true predicate."""

    merge: Spec
    branch: Branch
    sides: dict[int, Source]


class Structure:
    """`given` has the tensors, and as (name, -1) the control inputs, that come from outside."""

    def __init__(self, specs: Mapping[str, Spec], given: Container[Source]) -> None:
        self.specs = {
            name: x._replace(op=_OLD_NAMES[x.op]) if x.op in _OLD_NAMES else x
            for name, x in specs.items()
        }
        self.given = given
        self.consumers: dict[str, list[tuple[int, Spec, int]]] = defaultdict(list)
        self.contexts: dict[str, Context] = defaultdict(tuple)
        self.frames: dict[str, Frame] = {}  # of each Enter, Exit and loop's Merge
        self.choices: dict[str, list[Choice]] = {}  # of each cond's Merge, with those beside it
        self.pushes: dict[str, str] = {}  # the StackPush for each StackPop
        self._needs = {name: self._direct_needs(x) for name, x in self.specs.items()}
        self.needs = self._needs.__getitem__
        if any(x.op in ("Switch", "Enter") for x in self.specs.values()):
            try:
                self._find_frames()
                self._find_contexts()
                self._pair_stacks()
            except (LookupError, StopIteration, ValueError) as error:
                raise ValueError(f"A loop or a cond is incomplete: {error!r}") from error

    def _direct_needs(self, spec: Spec) -> list[str]:
        for position, (name, output) in enumerate(spec.inputs):
            self.consumers[name].append((output, spec, position))
        sources = [*spec.inputs, *((name, -1) for name in spec.controls)]
        needs = [source[0] for source in sources if source not in self.given]
        for name in needs:
            if name not in self.specs:
                raise ValueError(f"Node '{spec.name}' has the unknown input '{name}'")
        return needs

    def op_of(self, source: Source) -> str:
        return "" if source in self.given else self.specs[source[0]].op

    def origin(self, source: Source, *through: str) -> Source:
        for _ in self.specs:
            if self.op_of(source) not in through or not self.specs[source[0]].inputs:
                break
            source = self.specs[source[0]].inputs[0]
        return source

    def is_loop_switch(self, spec: Spec) -> bool:
        return spec.op == "Switch" and self.op_of(spec.inputs[1]) == "LoopCond"

    def is_pivot(self, spec: Spec) -> bool:
        """Whether a control edge from the node says only which branch or loop its user is in."""
        name, _ = source = spec.inputs[0] if spec.op == "Identity" else (spec.name, 0)
        if self.op_of(source) != "Switch":
            return self.op_of(source) == "Merge" and name in self.frames
        data, predicate = (self.origin(x, *PASS_ON) for x in self.specs[name].inputs)
        return data == predicate or self.is_loop_switch(self.specs[name])

    def _find_frames(self) -> None:
        """Also makes each loop one step of the graph: all its Enters, its body, and its Exits."""
        named: dict[str, Frame] = defaultdict(Frame)
        for spec in self.specs.values():
            if spec.op == "Enter":
                self.frames[spec.name] = frame = named[spec.attr("frame_name")]
                frame.enters.append(spec)
        for spec in self.specs.values():
            back = [x for x in spec.inputs if self.op_of(x) == "NextIteration"]
            if spec.op == "Merge" and back:
                start = next(x for x in spec.inputs if x not in back)
                self.frames[spec.name] = frame = self.frames[start[0]]
                frame.variables.append(Variable(spec, start, back[0]))
                self._needs[spec.name] = [start[0]]
        for spec in self.specs.values():
            if spec.op == "Exit":
                switch, _ = self.origin(spec.inputs[0], "Identity")
                (merge, _), (condition, _) = self.specs[switch].inputs
                self.frames[spec.name] = frame = self.frames[merge]
                frame.exits.append((spec, merge))
                frame.condition = condition
        for frame in named.values():
            self._join([x.name for x in frame.enters])
            inside = [frame.condition, *(x.next[0] for x in frame.variables)]
            self._join([x.name for x, _ in frame.exits], *inside)

    def _join(self, names: list[str], *more: str) -> None:
        """Have the first of some nodes need what any of them does, and the others need it."""
        if names:
            needs = [*(x for name in names for x in self._needs[name]), *more]
            self._needs.update(dict.fromkeys(names, names[:1]))
            self._needs[names[0]] = [x for x in needs if x not in names]

    def context_of(self, source: Source) -> Context:
        """Where a tensor's users are."""
        if source in self.given:
            return ()
        spec, context = self.specs[source[0]], self.contexts[source[0]]
        if spec.op == "Enter":
            return (*context, self.frames[spec.name])
        if spec.op == "Switch" and source[1] >= 0 and not self.is_loop_switch(spec):
            predicate = spec.inputs[1]
            branch = Branch(self.origin(predicate, *PASS_ON), source[1], predicate)
            return context if branch in context else (*context, branch)
        return context

    def _innermost(self, *specs: Spec) -> Context:
        sources = (x for spec in specs for x in (*spec.inputs, *((c, -1) for c in spec.controls)))
        return max(map(self.context_of, sources), key=len, default=())

    def _find_contexts(self) -> None:
        # Merges become one If only if as many Merges lie behind each, so none needs another.
        behind: dict[str, int] = {}
        groups: dict[object, list[Choice]] = defaultdict(list)
        for name in in_order(self.specs, self.needs):
            spec = self.specs[name]
            behind[name] = max(map(behind.__getitem__, self.needs(name)), default=0)
            self.contexts[name] = context = self._context(spec)
            if spec.op == "Merge" and name not in self.frames and (choice := self._choice(spec)):
                behind[name] += 1
                key = context, choice.branch.origin, name.rpartition("/")[0], behind[name]
                self.choices[name] = groups[key]
                groups[key].append(choice)
        for group in groups.values():
            self._join([choice.merge.name for choice in group])

    def _context(self, spec: Spec) -> Context:
        if frame := self.frames.get(spec.name):
            first = frame.enters[0].name
            if spec.name == first:
                return self._innermost(*frame.enters)
            return self.context_of((first, 0)) if spec.op == "Merge" else self.contexts[first]
        context = self._innermost(spec)
        if spec.op == "Merge" and context and isinstance(context[-1], Branch):
            return context[:-1]
        while spec.op == "ControlTrigger" and context and isinstance(context[-1], Branch):
            context = context[:-1]
        return context

    def _choice(self, merge: Spec) -> Choice | None:
        outer, inner = self.contexts[merge.name], self._innermost(merge)
        branch = inner[-1] if inner != outer else None
        if not isinstance(branch, Branch):
            return None
        opposite = (*outer, Branch(branch.origin, 1 - branch.taken, branch.predicate))
        sides = {}
        for source in merge.inputs:
            context = self.context_of(source)
            if context != inner and context != opposite[: len(context)]:
                return None
            sides[branch.taken if context == inner else 1 - branch.taken] = source
        return Choice(merge, branch, sides) if len(sides) == len(merge.inputs) else None

    def _pair_stacks(self) -> None:
        def stack(spec: Spec) -> Source:
            return self.origin(spec.inputs[0], *PASS_ON)

        def loop(name: str) -> Frame | None:
            return next((x for x in reversed(self.contexts[name]) if isinstance(x, Frame)), None)

        pushed = {stack(x): name for name, x in self.specs.items() if x.op == "StackPushV2"}
        for name, spec in self.specs.items():
            if spec.op == "StackPopV2" and stack(spec) in pushed and (backward := loop(name)):
                self.pushes[name] = pushed[stack(spec)]
                backward.forward = loop(self.pushes[name])
