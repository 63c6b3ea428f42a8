import signal
import subprocess
import sys
from pathlib import Path

import pytest

import magcat
from magcat.runtime.cluster_file import read_cluster_file

SHIPPED = (Path(__file__).parents[2] / "deploy" / "slurm.toml").read_text()


@pytest.fixture
def read(tmp_path):
    def changed(old, new, **options):
        assert old in SHIPPED
        (tmp_path / "cluster.toml").write_text(SHIPPED.replace(old, new), **options)
        return read_cluster_file(tmp_path / "cluster.toml")

    return changed


@pytest.mark.parametrize(
    ("scheduler", "line"),
    [
        ('"SLURM"', "#SBATCH -t 01:00:00"),
        ('"pbs"', "#PBS -l walltime=01:00:00"),
        ('"lsf"\nlsf_units = "mb"\nuse_stdin = true', "#BSUB -W 01:00\n"),
        ('"slurm"\njob_directives_skip = "--mem"', "=16\n#SBATCH -t 01:00:00"),
        ('"sge"', "h_rt=01:00:00"),
        ('"oar"\nmemory_per_core_property_name = "memcore"', "walltime=01:00:00"),
        ('"moab"', "walltime=01:00:00"),
        ('"htcondor"\ndisk = "1GB"', "RequestCpus"),
        ('"htcondor"\ndisk = "1GB"\njob_extra_directives = {getenv = true}', "getenv = True"),
    ],
)
def test_each_batch_system_gets_a_job_script(read, scheduler, line):
    file = read('"slurm"', scheduler, encoding="utf-8-sig", newline="\r\n")
    job = file.cluster_class.job_cls("tls://127.0.0.1:1", name="a", **file.job_options())
    script = job.job_script()
    assert line in script
    assert "-m magcat.runtime.worker" in script
    assert "--nthreads 1 --memory-limit 1.86GiB" in script
    assert "--nworkers 16" in script


def test_the_examples_in_the_shipped_file_are_settings(tmp_path):
    head, _, examples = SHIPPED.partition("may follow.\n")
    (tmp_path / "all.toml").write_text(f"{head}\n{examples.replace('# ', '')}")
    file = read_cluster_file(tmp_path / "all.toml")
    script = file.cluster_class.job_cls("tls://127.0.0.1:1", **file.job_options()).job_script()
    assert all(
        each in script for each in ("-p compute", "--qos=normal", "module load", "apptainer")
    )


@pytest.mark.parametrize(
    ("walltime", "seconds"),
    [
        ('"90min"', 4800),
        ('"1h30m"', 4800),
        ("01:30:00", 4800),
        ('"1-00:00:00"', 85_800),
        ('"4min"', 180),
    ],
)
def test_a_job_is_replaced_before_its_wall_time(read, walltime, seconds):
    assert read('"1h"', walltime).seconds_of_work == seconds


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"slurm"', '"slrum"', "did you mean slurm"),
        ("scheduler =", "sheduler =", "did you mean scheduler"),
        ("# queue", "qeue", "did you mean queue"),
        ("# queue", "processes = 1 #", "no setting 'processes'"),
        ("# queue", "partition", "did you mean queue"),
        ("# job_extra_directives", "job_extra", "no setting 'job_extra'"),
        ('"slurm"', '"htcondor"\njob_extra_directives = ["a"]', "a table for htcondor"),
        ('"32GB"', "32", "memory: needs a unit"),
        ('"1h"', '"10:00"', "walltime: write it like"),
        ('"1h"', "60", "walltime: write it like"),
        ("max_jobs", "#", "max_jobs: Field required"),
        ("# queue", 'lifetime = "2h" #', "shorter than walltime"),
        ("# queue", 'log_directory = "a b; c" #', "no space or sign"),
    ],
)
def test_a_mistake_is_named(read, old, new, message):
    with pytest.raises(magcat.MagcatError, match=f"cluster.toml: .*{message}"):
        read(old, new)


@pytest.mark.parametrize(
    "line",
    [
        "AWS_SECRET_ACCESS_KEY=wJalr/K7",
        'job_script_prologue = ["export AWS_SESSION_TOKEN=wJalr/K7]',
        "password = wJalr/K7",
        "to = s3://me:wJalr/K7@bucket/store",
    ],
)
def test_a_mistyped_line_is_not_quoted_if_it_may_hold_a_secret(read, line):
    with pytest.raises(magcat.MagcatError, match=r"not valid TOML.*line \d+") as refusal:
        read('# queue = "compute"', line)
    assert "wJalr" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "slurm"}, "give a .toml file"),
        ({"cluster": "http://localhost:8787"}, "scheduler's address"),
        ({"cluster": "absent.toml"}, "no such cluster file"),
        ({"cluster": "absent.toml", "workers": 2}, "not both"),
    ],
)
def test_an_unclear_cluster_is_refused(toy_store, options, message):
    with pytest.raises(magcat.MagcatError, match=message):
        magcat.verify(toy_store, **options)


def test_importing_dask_jobqueue_leaves_ctrl_c_alone():
    script = "import signal; from magcat.runtime.cluster_file import _jobqueue; "
    script += "signal.signal(2, signal.SIG_IGN); _jobqueue(); print(int(signal.getsignal(2)))"
    assert int(subprocess.check_output([sys.executable, "-c", script])) == signal.SIG_IGN
