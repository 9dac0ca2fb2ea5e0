"""Where in a module a mutant can matter: the code that some configuration really builds."""

from collections.abc import Iterable
from typing import Any

from pyslang import ast

from quadring.errors import QuadringError
from quadring_dv.mutation.faults import as_ascii, find_mutants
from quadring_dv.mutation.mutants import Mutant
from quadring_dv.results.jobs import Design
from quadring_dv.sim.elaboration import Elaboration, instances_below, ports_of
from quadring_dv.sim.roles import members
from quadring_dv.sim.survey import Survey
from quadring_dv.tb.ports import Direction, Role

Span = tuple[int, int]
_DECIDING = {ast.BinaryOperator.LogicalAnd: False, ast.BinaryOperator.LogicalOr: True}
"""The value of one term that settles the whole."""


class Sites:
    def __init__(self, module: str, designs: Iterable[Design]) -> None:
        surveys = [Survey(design) for design in designs]
        self.files = {f for s in surveys for f in (*s.selected.files, *s.selected.headers)}
        homes = [d.file for s in surveys for d in s.selected.declarations if d.name == module]
        if not homes:
            raise QuadringError("the bench does not build this module")
        self._module, self._path = module, homes[0]
        self._spans: dict[Survey, set[tuple[Span, tuple[Span, ...]]]] = {}
        """Each item that is built, with the arms in it that a parameter switches off."""
        self._data_inputs: set[str] = set()
        self._usual_errors: dict[Survey, int] = {}
        text = self._path.read_text(errors="replace")
        for survey in surveys:
            self._note_what_is_built(survey, self._elaborate(survey, text))
        self._text = text
        survey = next((each for each in surveys if self._spans[each]), surveys[0])
        unit = self._elaborate(survey, text).unit
        self.mutants = find_mutants(self._path, module, unit, self._data_inputs)
        """Also those in generate branches that are not built."""

    def is_built(self, mutant: Mutant) -> bool:
        return self._builder_of(mutant) is not None

    def elaborates(self, mutant: Mutant, text: str) -> bool:
        """Whether `text`, which has the mutant in it, adds no error to the design."""
        survey = self._builder_of(mutant)
        assert survey is not None
        if survey not in self._usual_errors:
            self._usual_errors[survey] = self._elaborate(survey, self._text).count_errors()
        return self._elaborate(survey, text).count_errors() <= self._usual_errors[survey]

    def _elaborate(self, survey: Survey, text: str) -> Elaboration:
        return survey.elaborate({self._path: as_ascii(text)})

    def _builder_of(self, mutant: Mutant) -> Survey | None:
        for survey, spans in self._spans.items():
            for (start, end), dead in spans:
                is_dead = any(first <= mutant.start < last for first, last in dead)
                if start <= mutant.start <= end and not is_dead:
                    return survey
        return None

    def _note_what_is_built(self, survey: Survey, elaboration: Elaboration) -> None:
        spans = self._spans[survey] = set()
        instances = instances_below(elaboration.top) if elaboration.top else ()
        for instance in (each for each in instances if each.definition.name == self._module):
            for member in members(instance.body):
                if member.syntax is not None and (span := self._span(elaboration, member.syntax)):
                    dead = (self._span(elaboration, arm) for arm in _dead_arms(member))
                    spans.add((span, tuple(filter(None, dead))))
                if isinstance(member, ast.InstanceSymbol):
                    self._data_inputs |= _data_inputs(member)

    def _span(self, elaboration: Elaboration, node: Any) -> Span | None:
        unit, ends = elaboration.unit, (node.sourceRange.start, node.sourceRange.end)
        start, end = (unit.manager.getFullyExpandedLoc(location) for location in ends)
        return (start.offset, end.offset) if unit.file_at(start) == self._path else None


def _dead_arms(member: Any) -> list[Any]:
    """The arms of each `if` and `?:` that cannot be taken with these parameters."""
    dead: list[Any] = []

    def note(node: Any) -> None:
        if isinstance(node, ast.ConditionalStatement):
            arms: tuple[Any, Any] = node.ifFalse, node.ifTrue
        elif isinstance(node, ast.ConditionalExpression):
            arms = node.right, node.left
        else:
            return
        if (truth := _truth(node.conditions[0].expr, member)) is not None:
            dead.append(arms[not truth])

    if isinstance(member, ast.ProceduralBlockSymbol | ast.ContinuousAssignSymbol | ast.NetSymbol):
        member.visit(note)
    return [arm for arm in dead if arm is not None]


def _truth(condition: Any, member: Any) -> bool | None:
    """None if it depends on a signal."""
    while isinstance(condition, ast.ConversionExpression) and condition.isImplicit:
        condition = condition.operand
    if isinstance(condition, ast.BinaryExpression) and condition.op in _DECIDING:
        terms = {_truth(term, member) for term in (condition.left, condition.right)}
        if _DECIDING[condition.op] in terms:
            return _DECIDING[condition.op]
    value = condition.eval(ast.EvalContext(member))
    return None if value.value is None or value.hasUnknown() else bool(value.isTrue())


def _data_inputs(instance: Any) -> set[str]:
    ports = ports_of(instance).items()
    return {
        name for name, port in ports if (port.direction, port.role) == (Direction.IN, Role.DATA)
    }
