"""Compares two versions on the same cases, because a higher total can hide a broken case."""

from dataclasses import dataclass

from ordersupport.evals.evaluation import Evaluation


@dataclass(frozen=True, repr=False)
class Comparison:
    before: Evaluation
    after: Evaluation
    names: tuple[str, str]

    @property
    def regressions(self) -> list[str]:
        """The cases that pass less often than they did."""
        return _improved(self.after, self.before)

    @property
    def fixes(self) -> list[str]:
        return _improved(self.before, self.after)

    @property
    def changes(self) -> dict[str, str]:
        return dict.fromkeys(self.regressions, "REGRESSION") | dict.fromkeys(self.fixes, "fixed")

    def __repr__(self) -> str:
        changes = self.changes
        rows = [("case", *self.names, "")]
        rows += [
            (old.id, old.verdict, self.after[old.id].verdict, changes.get(old.id, ""))
            for old in self.before.results
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        for name, each in zip(self.names, (self.before, self.after), strict=True):
            lines.append(f"{name}: {each.score} [{each.model}]")
        return "\n".join(
            [*lines, f"Fixed: {len(self.fixes)}. Regressions: {len(self.regressions)}."]
        )


def compare(
    before: Evaluation, after: Evaluation, names: tuple[str, str] = ("before", "after")
) -> Comparison:
    old, new = ({r.id: r.case.model_dump() for r in each.results} for each in (before, after))
    if differing := [name for name in old | new if old.get(name) != new.get(name)]:
        raise ValueError(
            f"The two evaluations differ in their cases, first in {differing[0]}. "
            "Run both versions on the same cases."
        )
    return Comparison(before, after, names)


def _improved(first: Evaluation, second: Evaluation) -> list[str]:
    rates = {result.id: result.pass_rate for result in second.results}
    return [result.id for result in first.results if rates[result.id] > result.pass_rate]
