import json
import os
import re
import subprocess
import sys

import pytest

import magcat
from magcat.commands import COMMANDS
from support import magcat_command


def test_help_imports_no_numerical_library():
    run = magcat_command("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)", run.stderr))
    assert "cyclopts" in imported
    assert not imported & {"numpy", "scipy", "pandas", "pyarrow", "torch", "dask", "xarray", "zarr"}
    assert all(name.partition(".")[0] in run.stdout for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_is_the_python_function(name):
    run = magcat_command(*name.split("."), "--help")
    assert (run.returncode, run.stderr) == (0, "")
    function = magcat
    for word in name.split("."):
        function = getattr(function, word)
    assert function is COMMANDS[name].load()


def test_no_folder_hides_the_step_of_its_name():
    script = "import magcat; magcat.report; from magcat.report.steps import outline\n"
    script += "import magcat.report.oval, magcat.oval.experiments.study, magcat.export.steps\n"
    script += "assert all(map(callable, [magcat.report, magcat.oval.experiments, magcat.export]))"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_reader_that_has_seen_enough_is_no_error():
    command, pipe = [sys.executable, "-m", "magcat", "products"], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 0)


def test_json_is_all_that_standard_output_gets(toy_store):
    run = magcat_command("verify", toy_store, "--json")
    assert json.loads(run.stdout) == {
        "store": str(toy_store),
        "partitions": 3,
        "strays": 0,
        "failed": {},
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("info nowhere", "nowhere: no such store"),
        ("ingets", "ingest"),
        ("export toy --to a.csv --start 08/01/2003", "year first"),
        ("verify toy --workers 0", "workers"),
        ("ingest toy --to out --product omni-hourli", "did you mean omni-hourly"),
        ("init", "demo"),
        ("info toys", "no such store; did you mean toy?"),
        ("oval predict toy --to out --model image-nort", "the shipped model image-north?"),
        ("regions train toy --to out --epochs atuo", "give a whole number or auto, not 'atuo'"),
    ],
)
def test_a_mistake_gets_one_line(toy_store, words, message):
    run = magcat_command(*words.split(), cwd=toy_store.parent)
    assert run.returncode != 0
    assert message in run.stderr
    assert run.stderr.count("\n") == 1


def test_a_date_and_its_clock_time_need_no_quotes(toy_store):
    span = ["--start", "2003-08-01", "12:00", "--stop=2003-213", "13:00:00Z"]
    run = magcat_command(
        "export", *span, "toy", "--to", "a.parquet", "--json", cwd=toy_store.parent
    )
    assert json.loads(run.stdout)["rows"] == 12


def test_a_cut_short_file_is_named_and_the_others_go_in(real_data, tmp_path):
    words = ["ingest", real_data / "mms", "--to", tmp_path / "mms", "--json"]
    run = magcat_command(*words, "--product", "mms-des-fast")
    result = json.loads(run.stdout)
    assert (run.returncode, result["records"], len(result["skipped"])) == (1, 9643, 5)
    [(name, cause)] = result["failed"].items()
    assert "20151201080000" in name
    assert "cut short" in cause
