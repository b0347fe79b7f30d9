"""Findings on the model's inputs: how many, which matter, which way, and which are missing."""

from collections.abc import Iterator

from nextbatch.model.records import OutcomeDiagnostics
from nextbatch.model.wording import Subject
from nextbatch.spec import Finding
from nextbatch.spec.words import counted, figure, listed

_CAUSES = "Usually such an input acts through a ratio, or the results are too few to resolve it."
_SURE = 0.95


def input_findings(about: Subject, found: OutcomeDiagnostics) -> Iterator[Finding]:
    yield _runs_per_input(about, found)
    yield _length_scales(about, found)
    spec = about.spec
    seen = {scale.name for scale in found.length_scales}
    seen |= {
        name for feature in seen & spec.features.keys() for name in spec.formulas[feature].names
    }
    if hidden := [name for name in spec.recipe_variables if name not in seen]:
        summary = f"The model of {about.name} does not see {listed(hidden)}."
        action = 'Batches cannot learn what it does. List it under model.inputs, or use "auto".'
        yield about.finding("inputs", False, summary, action)
    if about.name == next((goal for goal in spec.goals if goal in spec.measured), None):
        for name, variable in spec.variables.items():
            if variable.effect:
                yield _declared_effect(about, found, name, variable.effect)
    if found.ratios:
        odds = found.ratios[0].odds
        lines = " or ".join(f'"{ratio.name}: {ratio.formula}"' for ratio in found.ratios)
        yield about.finding(
            "ratios",
            False,
            f"The results favour adding {found.ratios[0].formula} to the model of {about.name}, "
            f"by {'over ' * (odds > 1000)}{figure(min(odds, 1000), 2)} to 1.",
            f"If it makes physical sense, paste under features in params.yaml: {lines}.",
            odds=odds,
        )


def _runs_per_input(about: Subject, found: OutcomeDiagnostics) -> Finding:
    each = found.recipes / found.inputs
    return about.finding(
        "runs_per_input",
        each >= 10,
        f"{about.name} has {counted(found.recipes, 'recipe')} for "
        f"{counted(found.inputs, 'input')}: {each:.1f} for each, where 10 to 15 resolve an input.",
        "Expect wide intervals and undetermined length scales; the model allows for that. "
        "Declaring the ratios that you know to matter saves runs.",
        runs_per_input=each,
    )


def _length_scales(about: Subject, found: OutcomeDiagnostics) -> Finding:
    known = [
        f"{scale.name} ({scale.value:.2g}{', on a log scale' * scale.log})"
        for scale in found.length_scales
        if scale.determined
    ]
    unknown = [scale.name for scale in found.length_scales if not scale.determined]
    parts = [f"shortest first, {listed(known)}"] if known else []
    parts += [f"not determined for {listed(unknown)}"] if unknown else []
    finding = about.finding(
        "length_scales",
        None if unknown else True,
        f"The length scales of {about.name} are{',' * bool(known)} {'; '.join(parts)}.",
        f"That does not mean they have no effect. {_CAUSES}",
    )
    values = {s.name: s.value if s.determined else None for s in found.length_scales}
    return finding.model_copy(update={"figures": values})


def _declared_effect(about: Subject, found: OutcomeDiagnostics, name: str, said: str) -> Finding:
    effect = next((effect for effect in found.effects if effect.name == name), None)
    rises = effect.chance_rises if effect else 0.5
    sure = max(rises, 1 - rises) >= _SURE
    check = f"effect_{name}"
    figures = {"change": effect.change, "chance_rises": rises} if effect else {}
    claim = (
        f"{name} matters to {about.name}"
        if said == "matters"
        else f"{about.name} {said} with {name}"
    )
    if effect and sure:
        agrees = said == "matters" or (said == "rises") == (rises > 0.5)
        return about.finding(
            check,
            agrees,
            f"You declared that {claim}{', and' if agrees else ', but'} the model finds it "
            f"{about.amount(abs(effect.change))} {'higher' if rises > 0.5 else 'lower'} at high "
            f"{name} than at low.",
            f"Check the {name} column, and whether {name} was only ever changed together with "
            "another variable.",
            (),
            **figures,
        )
    if said == "matters" and any(s.name == name and s.determined for s in found.length_scales):
        return about.finding(check, True, f"You declared that {claim}, and the model agrees.")
    summary = f"You declared that {claim}; its effect is not determined."
    return about.finding(check, None, summary, _CAUSES, (), **figures)
