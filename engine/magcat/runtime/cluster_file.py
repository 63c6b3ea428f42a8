"""A TOML file that describes the jobs in which a batch system runs workers."""

import inspect
import re
import shlex
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from dask.utils import parse_bytes
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from magcat.errors import MagcatError, explain, suggest
from magcat.files import Location, locate
from magcat.runtime.toml_files import read_toml
from magcat.times import SECOND, duration_ns

_CLUSTERS = {
    name.lower(): f"{name}Cluster"
    for name in ("SLURM", "PBS", "LSF", "SGE", "OAR", "Moab", "HTCondor")
}
# Without --all, Slurm omits the jobs of hidden partitions, which would be taken for dead.
_LIST_JOBS = {"slurm": "squeue --me --all --noheader --format=%i"}
_DECIDED_HERE = {"name", "processes", "nanny", "worker_command", "protocol", "security"}
# dask-jobqueue ignores each of these old names beside its new one.
_RENAMED = {"extra", "job_extra", "env_extra", "header_skip"}
_LONGEST_MARGIN_SECONDS = 600


def _scheduler(name: Any) -> str:
    if (name := str(name).strip().lower()) not in _CLUSTERS:
        raise ValueError(suggest(name, _CLUSTERS))
    return name


def _bytes(text: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)? ?[MGT](i?B)?", str(text).strip(), re.IGNORECASE):
        raise ValueError('needs a unit, like "16GB"')
    return parse_bytes(text)


def _seconds(text: Any) -> int:
    """Not `30` or `10:00`, which mean minutes, hours or seconds from one system to another."""
    if clock := re.fullmatch(r"(?:([0-9]{1,3})-)?([0-9]{1,4}):([0-9]{2}):([0-9]{2})", str(text)):
        days, hours, minutes, seconds = map(int, clock.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    try:
        return sum(map(duration_ns, re.split(r"(?<=[a-zA-Z]) ?(?=[0-9])", str(text)))) // SECOND
    except MagcatError:
        raise ValueError('write it like "90min" or "01:30:00"') from None


def _lines(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Seconds = Annotated[int, BeforeValidator(_seconds), Field(gt=0)]
Lines = Annotated[list[str], BeforeValidator(_lines)]


class ClusterFile(BaseModel):
    """Any further key is one of dask-jobqueue's for a job, such as `queue` or `interface`."""

    model_config = ConfigDict(extra="allow")

    scheduler: Annotated[str, BeforeValidator(_scheduler)]
    cores: Annotated[int, Field(ge=1, le=1024)]
    memory: Annotated[int, BeforeValidator(_bytes), Field(ge=2**20)]
    walltime: Seconds
    max_jobs: Annotated[int, Field(ge=1, le=10_000)]
    lifetime: Seconds | None = None
    tls: bool = True
    list_jobs: str | None = None
    log_directory: Path = Path("~/.magcat/jobs")
    python: str = shlex.quote(sys.executable)
    job_extra_directives: Lines | dict[str, Any] = []
    job_directives_skip: Lines = []
    job_script_prologue: Lines = []
    worker_extra_args: Lines = []
    scheduler_options: dict[str, Any] = {}

    @property
    def cluster_class(self) -> Any:
        return getattr(_jobqueue(), _CLUSTERS[self.scheduler])

    @property
    def seconds_of_work(self) -> float:
        """From a job's first worker to its replacement. The rest is for starting and leaving."""
        return self.lifetime or self.walltime - min(self.walltime / 4, _LONGEST_MARGIN_SECONDS)

    @property
    def listing_command(self) -> list[str]:
        default = _LIST_JOBS.get(self.scheduler, "")
        return shlex.split(default if self.list_jobs is None else self.list_jobs)

    def job_options(self) -> dict[str, Any]:
        """For dask-jobqueue: one single-threaded worker for each core."""
        lists = self.model_dump(
            include={"job_extra_directives", "job_directives_skip", "job_script_prologue"}
        )
        minutes = -(-self.walltime // 60)
        walltime = f"{minutes // 60:02}:{minutes % 60:02}" + ":00" * (self.scheduler != "lsf")
        return {
            "job_name": "magcat-worker",
            **(self.model_extra or {}),
            **{key: lines for key, lines in lists.items() if lines},
            **({} if self.scheduler == "htcondor" else {"walltime": walltime}),
            "cores": self.cores,
            "processes": self.cores,
            "memory": f"{self.memory}B",
            "python": self.python,
            "worker_command": "magcat.runtime.worker",
            "worker_extra_args": ["--nworkers", str(self.cores), *self.worker_extra_args],
        }


def read_cluster_file(path: Location) -> ClusterFile:
    if not path.is_file():
        raise MagcatError(f"{path}: no such cluster file")
    document = read_toml(path)
    try:
        return _checked(document, path.parent if isinstance(path, Path) else Path())
    except ValidationError as error:
        raise MagcatError(f"{path}: {explain(error)}") from error
    except MagcatError as error:
        raise MagcatError(f"{path}: {error}") from error


def _checked(document: dict[str, Any], folder: Path) -> ClusterFile:
    named = str(document.get("scheduler")).strip().lower()
    systems = [_CLUSTERS[named]] if named in _CLUSTERS else _CLUSTERS.values()
    known = {*ClusterFile.model_fields, *(key for name in systems for key in _job_keys(name))}
    if "partition" in document:
        raise MagcatError("there is no setting 'partition'; did you mean queue?")
    for key in document.keys() - known:
        raise MagcatError(f"there is no setting {key!r}; {suggest(key, known)}")
    file = ClusterFile.model_validate(document)
    if file.seconds_of_work >= file.walltime:
        raise MagcatError("lifetime must be shorter than walltime")
    is_table = isinstance(file.job_extra_directives, dict)
    if file.job_extra_directives and is_table != (file.scheduler == "htcondor"):
        raise MagcatError("job_extra_directives is a table for htcondor, and else a list")
    logs = locate(file.log_directory, folder)
    # dask-jobqueue writes it into the job script as it is.
    if not (isinstance(logs, Path) and re.fullmatch(r"[\w@+=:,./-]+", str(logs.absolute()))):
        raise MagcatError(f"log_directory: {logs} must be a folder with no space or sign in it")
    return file.model_copy(update={"log_directory": logs.absolute()})


def _job_keys(cluster: str) -> set[str]:
    job_class = getattr(_jobqueue(), cluster).job_cls
    signatures = [inspect.signature(each) for each in job_class.mro() if "Job" in each.__name__]
    keys = {key for each in signatures for key in each.parameters if "kwargs" not in key}
    return keys - _DECIDED_HERE - _RENAMED


def _jobqueue() -> Any:
    if "dask_jobqueue" in sys.modules:
        return sys.modules["dask_jobqueue"]
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        return import_module("dask_jobqueue")
    except ImportError:
        raise MagcatError("batch systems need magcat's `hpc` extra, with dask-jobqueue") from None
    finally:
        signal.signal(signal.SIGINT, on_ctrl_c)  # the import sets it to exit with status 0
