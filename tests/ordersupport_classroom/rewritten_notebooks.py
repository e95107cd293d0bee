"""Right and wrong answers to exercise 06, rewritten at random in ways that students write."""

import random
from dataclasses import dataclass, field

from messy_class import EXERCISE, FIRST, SECOND, THIRD, cell_with

SET_UP = cell_with("fault_in")["source"]
NAMES = (FIRST, SECOND, THIRD)
MISTAKES = {
    FIRST: ("[] if is_last else toolbox.specs", "toolbox.specs"),
    SECOND: ("spent < limits", "spent <= limits"),
    THIRD: ("(call.name, call.arguments)", "call"),
}

# Ways to come by the text "turn_cap": the expression, the cells that it needs, and their files.
# V stands for a name of its own.
VALUES = [
    ("V", ["V = 'turn_cap'"], {}),
    ("V", ["V = %time str('turn_cap')"], {}),
    ("V", ["%run V_file.py"], {"V_file.py": "V = 'turn_cap'"}),
    ("os.environ['V']", ["import os", "os.environ['V'] = 'turn_cap'"], {}),
    ("os.environ['V']", ["import os", "%env V=turn_cap"], {}),
    ("V['why']", ["V = {}", "same = V\nsame['why'] = 'turn_cap'"], {}),
    ("V", ["def set_up():\n    globals()['V'] = 'turn_cap'", "set_up()"], {}),
    ("V", ["%%capture\nV = 'turn_cap'\nprint(V)"], {}),
    ("V", ["V = open('V.txt').read()"], {"V.txt": "turn_cap"}),
    ("V[0].strip()", ["V = !echo turn_cap"], {}),
    ("V", ["'turn' + '_cap'", "V = _"], {}),
    ("V", ["exec('V = \"turn_cap\"')"], {}),
    ("V.why", ["class V:\n    why = ''", "setattr(V, 'why', 'turn_cap')"], {}),
    ("V", ["import asyncio\nV = await asyncio.sleep(0.15, 'turn_cap')"], {}),
    ("V.WHY", ["import V"], {"V/__init__.py": "WHY = 'turn_cap'"}),
    ("V", ["try:\n    import V_missing\nexcept ImportError:\n    V = 'turn_cap'"], {}),
    ("V", ["V = 'turn_cap' if get_ipython() and __name__ == '__main__' else ''"], {}),
]
WRAPPER = (
    "def logged(loop):\n    def run(*given):\n        print('run')\n        return loop(*given)\n"
)

# Ways to define NAME. SOURCE is its plain definition, and OTHER the same under the name NAME_2.
DEFINITIONS = [
    (["SOURCE"], {}),
    ([f"{WRAPPER}    return run", "@logged\nSOURCE"], {}),
    (["OTHER", "NAME = NAME_2"], {}),
    (["OTHER", "from functools import partial\nNAME = partial(NAME_2)"], {}),
    (["OTHER", "class Mine:\n    run = staticmethod(NAME_2)\nNAME = Mine().run"], {}),
    (["%%time\nSOURCE"], {}),
    (["def NAME(*given):\n    return None", "SOURCE"], {}),
    (["%run -i NAME_file.py"], {"NAME_file.py": "SOURCE"}),
    (["%%writefile NAME_cell.py\nSOURCE", "%run -i NAME_cell.py"], {}),
    (["OTHER\nNAME = lambda *given: NAME_2(*given) if NAME.is_on else 0", "NAME.is_on = 1"], {}),
]
SCRATCH = [
    "%matplotlib inline\n%pwd",
    "from IPython.display import Markdown, display\ndisplay(Markdown('Notes'))",
    "%load_ext autoreload\n%autoreload 2",
    "give_up?",
    "%timeit -n 1 -r 1 sum(range(10))",
    "total = sum(range(10**7))",
]


@dataclass
class Rewritten:
    cells: list[str]
    files: dict[str, str] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)
    is_shuffled: bool = False


def rewritten(seed):
    """Neighbouring seeds take different ways, so that a few of them cover all."""
    chance, result = random.Random(seed), Rewritten([SET_UP])
    for place, name in enumerate(NAMES):
        number, source = seed * len(NAMES) + place, cell_with(name)["source"]
        if chance.random() < 1 / 4:
            assert MISTAKES[name][0] in source
            source = source.replace(*MISTAKES[name])
            result.wrong.append(name)
        value, needed, files = VALUES[number % len(VALUES)]
        word = {"V": f"WHY{place}"}
        assert '"turn_cap"' in source
        source = source.replace('"turn_cap"', _filled(value, word))
        defining, more_files = DEFINITIONS[number % len(DEFINITIONS)]
        words = {"NAME": name, "SOURCE": source, "OTHER": source.replace(name, f"{name}_2")}
        halves = [[_filled(cell, word) for cell in needed], [_filled(c, words) for c in defining]]
        chance.shuffle(halves)
        result.cells += [*halves[0], chance.choice(SCRATCH), *halves[1]]
        result.files |= {_filled(path, word): _filled(text, word) for path, text in files.items()}
        result.files |= {_filled(p, words): _filled(text, words) for p, text in more_files.items()}
    if seed % 4 == 3:
        result.is_shuffled = True
        for _ in range(3):
            moved = result.cells.pop(chance.randrange(len(result.cells)))
            result.cells.insert(chance.randrange(len(result.cells) + 1), moved)
    answers = ", ".join(f"{name}={name}" for name in NAMES)
    result.cells.append(f'report = check("{EXERCISE}", {answers})')
    return result


def _filled(text, words):
    for word, meaning in words.items():
        text = text.replace(word, meaning)
    return text
