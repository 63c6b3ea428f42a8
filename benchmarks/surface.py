"""Every step, through each interface and with default settings, beside its plain script.

Prints the rows of a Markdown table: the seconds of a fresh process on one core. The rows come
from the modules in `jobs/`, which make their inputs once and keep them in the scratch folder.
"""

import argparse
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import harness
import jobs
from magcat.commands import COMMANDS

ALLOWED_LOSS = 1.0  # seconds

Arguments = dict[str, object]


def command(step: str, arguments: Arguments, folder: Path) -> list[object]:
    parameters, words = inspect.signature(COMMANDS[step].load()).parameters, step.split(".")
    for name in sorted(arguments, key=list(parameters).index):
        value, option = arguments[name], name.replace("_", "-")
        values = value if isinstance(value, list) else [value]
        if parameters[name].kind is not inspect.Parameter.KEYWORD_ONLY:
            words += values
        elif isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            words += [f"--{option}={each}" for each in values]
    return harness.magcat(*words)


def python(step: str, arguments: Arguments, folder: Path) -> list[object]:
    script = folder / "call.py"
    script.write_text(f"import magcat\n\nmagcat.{step}(**{arguments!r})\n")
    return [sys.executable, script]


def recipe(step: str, arguments: Arguments, folder: Path) -> list[object] | None:
    if not COMMANDS[step].in_recipes:
        return None
    settings = [
        f"{name} = {json.dumps(value)}" for name, value in {"run": step, **arguments}.items()
    ]
    (folder / "recipe.toml").write_text("\n".join(["[[step]]", *settings]))
    return harness.magcat("run", folder / "recipe.toml")


INTERFACES = {interface.__name__: interface for interface in (command, python, recipe)}


def rows() -> Iterator[tuple[str, str, str, Callable[[Path], harness.Job]]]:
    for module in pkgutil.iter_modules(jobs.__path__):
        for (step, label), make in import_module(f"jobs.{module.name}").JOBS.items():
            yield module.name, step, label, make


def measure(
    step: str, job: harness.Job, folder: Path, options: argparse.Namespace
) -> dict[str, float]:
    """The best time of the plain script, and of each interface that the step has."""
    arguments = json.loads(json.dumps(job.arguments, default=str))
    commands = {name: INTERFACES[name](step, arguments, folder) for name in options.through}
    commands = {"plain": job.plain} | {name: words for name, words in commands.items() if words}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for repeat in range(options.repeats):
        for name, words in commands.items():
            output = job.plain_output if name == "plain" else job.magcat_output
            timing = harness.timed(words, output, inputs=job.inputs, prepare=job.prepare)
            times[name].append(timing.processor_seconds if options.cpu else timing.seconds)
            if name != "plain" and repeat == 0:
                job.same_answer(job.plain_output, job.magcat_output)
    return {name: min(each) for name, each in times.items()}


def main() -> None:
    parser = harness.common_options(__doc__)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    options = parser.parse_args()
    print("| Step | Input | Plain, s | Command | Python | Recipe | Ratio |\n" + "|---" * 7 + "|")
    for module, step, label, make in rows():
        if options.only in f"jobs.{module} {step} {label}":
            folder = options.scratch / "surface" / module
            folder.mkdir(parents=True, exist_ok=True)
            times = measure(step, make(folder), folder, options)
            plain = times.pop("plain")
            worst = max(times.values(), default=plain)
            cells = [f"{times[name]:.1f}" if name in times else "" for name in INTERFACES]
            ratio = f"{plain / worst:.1f}×" + " **misses**" * (worst > plain + ALLOWED_LOSS)
            row = [f"`{step.replace('.', ' ')}`", label, f"{plain:.1f}", *cells, ratio]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
