"""A private, real Slurm cluster on loopback: munged, slurmctld and a slurmd per node.

    pod = Nodes("pod", 2)
    with Cluster(prefix, [pod], gpupod_conf=pod.pod_section()) as cluster:
        cluster.run("srun -C gpupod -N2 --gres=gpu:8 hostname", check=True)

Each cluster has its own folder, key and ports, so several can run at once,
beside any Slurm that the machine already has.
"""

import contextlib
import functools
import ipaddress
import os
import pwd
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .daemon import Daemon, is_listening, reserve_port, wait_for
from .paths import SCRATCH

Command = str | Sequence[str | os.PathLike]

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
BACKUP_ADDRESS = "127.0.0.77"
IMEX_MAJOR = 60  # the kernel leaves it for local use, so no driver answers
IS_ROOT = os.geteuid() == 0
OWNER = pwd.getpwuid(os.geteuid())
USER = pwd.getpwnam("nobody") if IS_ROOT else OWNER


@functools.cache
def slurm_release() -> tuple[int, int]:
    """The installed Slurm's release, such as (22, 5)."""
    text = subprocess.check_output(["slurmd", "-V"], env={"PATH": SYSTEM_PATH, "SLURM_CONF": os.devnull}, text=True)
    major, minor = re.search(r"(\d+)\.(\d+)", text).groups()
    return int(major), int(minor)


def system_plugin_dir() -> Path:
    return next(Path("/usr/lib").glob("*/slurm-wlm"))


@dataclass(frozen=True)
class Nodes:
    """Identical nodes, `name`1 to `name``count`. By default each is shaped like a DGX A100."""

    name: str = "pod"
    count: int = 2
    gpus: int = 8
    gpu_type: str = "a100"
    features: str = "gpupod"
    sockets: int = 2
    cores_per_socket: int = 64
    threads_per_core: int = 2
    memory: int = 1_000_000
    other_gres: Sequence[str] = ()  # counted without files, such as "nic:8"
    settings: str = ""  # more of the NodeName line, such as "State=CLOUD"
    slurmd: bool = True
    gpus_by_socket: bool = False  # gres.conf gives each GPU its socket's cores

    @property
    def names(self) -> list[str]:
        return [f"{self.name}{number}" for number in range(1, self.count + 1)]

    @property
    def hostlist(self) -> str:
        return f"{self.name}[1-{self.count}]"

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores_per_socket * self.threads_per_core

    def pod_section(self, feature: str = "gpupod", **keys: object) -> str:
        """A gpupod.conf section that restates these nodes, as the first release required, with `keys` added or replaced."""
        required = {
            "partitions": "gpu",
            "nodes": self.hostlist,
            "gpu_type": self.gpu_type,
            "gpus_per_node": self.gpus,
            "cpus_per_node": self.cpus,
        }
        return f"[pod {feature}]\n" + "".join(f"{key} = {value}\n" for key, value in (required | keys).items())

    def slurm_conf_line(self, address: str, ports: Sequence[int]) -> str:
        gpus = [":".join(filter(None, ["gpu", self.gpu_type, str(self.gpus)]))] if self.gpus else []
        fields = {
            "NodeName": self.hostlist,
            "NodeHostname": self.hostlist,
            "NodeAddr": ",".join([address] * self.count),
            "Port": ",".join(map(str, ports)),
            "Sockets": self.sockets,
            "CoresPerSocket": self.cores_per_socket,
            "ThreadsPerCore": self.threads_per_core,
            "RealMemory": self.memory,
            "Gres": ",".join([*gpus, *self.other_gres]),
            "Features": self.features,
        }
        return " ".join([*(f"{key}={value}" for key, value in fields.items() if value), self.settings])

    def gres_conf_lines(self, devices: Path) -> Iterator[str]:
        if self.gpus_by_socket:
            for gpu in range(self.gpus):
                first = gpu * self.sockets // self.gpus * self.cores_per_socket
                cores = f"Cores={first}-{first + self.cores_per_socket - 1}"
                gpu_type = f"Type={self.gpu_type} " if self.gpu_type else ""
                yield f"NodeName={self.hostlist} Name=gpu {gpu_type}File={devices}/nvidia{gpu} {cores}"
        elif self.gpus:
            files = f"{devices}/nvidia[0-{self.gpus - 1}]" if self.gpus > 1 else f"{devices}/nvidia0"
            gpu_type = f"Type={self.gpu_type} " if self.gpu_type else ""
            yield f"NodeName={self.hostlist} Name=gpu {gpu_type}File={files}"
        for gres in self.other_gres:
            name, count = gres.split(":")
            yield f"NodeName={self.hostlist} Name={name} Count={count} Flags=CountOnly"


@dataclass(frozen=True)
class Share:
    """What a job holds on one node."""

    gpus: int
    cpus: int
    memory: int


class Cluster:
    """Use as a context manager. Arguments, all but `prefix` optional:

    prefix       where gpupod is installed
    nodes        groups of nodes
    partitions   name to the rest of its line, such as {"gpu": "Nodes=pod[1-2] Default=YES"}
    slurm_conf   more lines; one replaces the default that has its key
    gpupod_conf  the text of gpupod.conf; None for no file
    job_submit   whether to load that plugin; by default, if there is a gpupod.conf
    spank        whether to load that plugin, and `spank_args` its arguments
    files        more files beside slurm.conf, or replacements, by name
    env          more variables for the daemons
    wrappers     a node's name, or "slurmctld", to the command through which its daemon is started, such as ["env", "-C", folder]
    configless   slurmds fetch their configuration from slurmctld; tests need the private_mounts fixture
    plugin_dir   where the plugins are, if not in `prefix`/lib/slurm
    awaits_snapshot  whether slurmctld counts as started only once the job_submit plugin knows the nodes
    backup       whether to run a second slurmctld, whose log is "backup"; it needs root
    accounting   AccountingStorageEnforce, with a slurmdbd and a MariaDB of the cluster's own
    blocks       topology/block, from Slurm 23.11: a block's name to its nodes, such as {"rack1": "pod[1-4]"}
    block_sizes  their BlockSizes; by default, Slurm's
    imex         switch/nvidia_imex, from Slurm 24.05; tests need the private_mounts fixture. A task gets a
                 channel's device file with `IMEX_MAJOR`, which opens with ENXIO

    "{dir}" in `slurm_conf`, `spank_args` and `files` stands for the cluster's folder.
    """

    def __init__(
        self,
        prefix: Path,
        nodes: Sequence[Nodes] = (Nodes(),),
        *,
        partitions: Mapping[str, str] | None = None,
        slurm_conf: Sequence[str] = (),
        gpupod_conf: str | None = None,
        job_submit: bool | None = None,
        spank: bool = True,
        spank_args: Sequence[str] = (),
        files: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        wrappers: Mapping[str, Sequence[str]] | None = None,
        configless: bool = False,
        plugin_dir: Path | None = None,
        awaits_snapshot: bool = True,
        backup: bool = False,
        accounting: str = "",
        blocks: Mapping[str, str] | None = None,
        block_sizes: Sequence[int] = (),
        imex: bool = False,
    ) -> None:
        self.prefix = prefix
        self.plugin_dir = plugin_dir or prefix / "lib/slurm"
        self.nodes = nodes
        self.daemons: dict[str, Daemon] = {}
        self._partitions = partitions or {"gpu": "Nodes=ALL Default=YES"}
        self._slurm_conf = slurm_conf
        self._job_submit = gpupod_conf is not None if job_submit is None else job_submit
        self._daemon_env = env or {}
        self._wrappers = wrappers or {}
        self._configless = configless
        self._awaits_snapshot = awaits_snapshot
        self._backup = backup
        self._accounting = accounting
        self._blocks = blocks
        self._imex = imex
        self._files = {"plugstack.conf": ""}
        if blocks:
            sizes = f"BlockSizes={','.join(map(str, block_sizes))}\n" if block_sizes else ""
            lines = (f"BlockName={name} Nodes={hostlist}\n" for name, hostlist in blocks.items())
            self._files["topology.conf"] = "".join(lines) + sizes
        if spank:
            self._files["plugstack.conf"] = f"required {self.plugin_dir}/spank_gpupod.so {' '.join(spank_args)}\n"
        if gpupod_conf is not None:
            self._files["gpupod.conf"] = gpupod_conf
        self._files |= files or {}
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Cluster":
        try:
            self._lay_out()
            self._write_configuration()
            self._start_daemons()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def process_options(self, env: Mapping[str, str] | None = None, admin: bool = False) -> dict[str, object]:
        """subprocess's arguments for a command in `home`, with a clean environment plus `env`.

        Under root it runs as an ordinary user, unless `admin`.
        """
        user = OWNER if admin else USER
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user is not OWNER else {}
        return {"env": {**self.env, "USER": user.pw_name, **(env or {})}, "cwd": self.home, **identity}

    def spawn(
        self, command: Command, *, env: Mapping[str, str] | None = None, admin: bool = False
    ) -> subprocess.Popen[str]:
        """Start a command that ends with the cluster at the latest. A string is split into words, not expanded."""
        options = self.process_options(env, admin)
        words = shlex.split(command) if isinstance(command, str) else command
        if "user" in options:
            # Left to change the user itself, subprocess must fork all of this process, which is slow.
            identity = [f"--reuid={options.pop('user')}", f"--regid={options.pop('group')}", "--clear-groups"]
            words = ["setpriv", *identity, *words]
            del options["extra_groups"]
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="backslashreplace",
            start_new_session=True,
            **options,
        )
        self._clients.add(process)
        return process

    def run(
        self,
        command: Command,
        *,
        input: str = "",
        env: Mapping[str, str] | None = None,
        admin: bool = False,
        check: bool = False,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        """Like `spawn`, and wait for the result. With `check`, a failure raises with the command's messages."""
        process = self.spawn(command, env=env, admin=admin)
        try:
            stdout, stderr = process.communicate(input, timeout)
        finally:
            self._end_client(process)
        if check and process.returncode:
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{stdout}{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def submit(self, options: str = "", script: str = "sleep 600", **how: object) -> str:
        """Submit a batch job that must be accepted, and return its id. `how` is passed to `run`."""
        script = script if script.startswith("#!") else f"#!/bin/sh\n{script}\n"
        return self.run(f"sbatch --parsable {options}", input=script, check=True, **how).stdout.strip()

    def batch(self, options: str, script: str, **how: object) -> str:
        """Run a batch job to its end, and return its output."""
        return self.output(self.submit(options, script, **how))

    def output(self, job: str) -> str:
        """Wait for a batch job to end, and return its output."""
        wait_for(lambda: not self.run(f"squeue -h -j {job}", check=True).stdout, f"job {job} to end")
        return (self.home / f"slurm-{job}.out").read_text()

    def job(self, job: str) -> dict[str, str]:
        """The fields of `scontrol show job`, each up to its first blank."""
        text = self.run(f"scontrol show job {job}", check=True).stdout
        return dict(reversed(re.findall(r"(?<!\S)([^\s=]+)=(\S*)", text)))

    def allocation(self, job: str) -> dict[str, Share]:
        """Wait until the job runs, and return what it holds on each node."""
        wait_for(lambda: self.job(job)["JobState"] != "PENDING", f"job {job} to start")
        # Slurm 22.05 hides a cloud node until it is resumed, and scontrol then lists its cores as CPUs.
        nodes = set(_expand_hostlist(self.job(job)["NodeList"]))
        wait_for(lambda: nodes <= self.node_states().keys(), f"the nodes of job {job} to show")
        return parse_shares(self.run(f"scontrol --details show job {job}", check=True).stdout)

    def node_states(self) -> dict[str, str]:
        """Each node's state as sinfo abbreviates it, such as "idle" or "drain"."""
        lines = self.run(["sinfo", "-ahN", "-o", "%N %t"], admin=True, check=True).stdout.splitlines()
        return dict(line.split() for line in lines)

    def cancel_all(self) -> None:
        """Cancel every job, and wait until the queue is empty."""

        def emptied() -> bool:
            jobs = self.run("squeue -ah -o %A", admin=True, check=True).stdout.split()
            if jobs:
                self.run(["scancel", *jobs], admin=True)
            return not jobs

        wait_for(emptied, "the queue to empty")

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        """Replace a file beside slurm.conf in one step."""
        draft = self.dir / f".{name}"
        draft.write_text(text)
        draft.chmod(mode)
        return draft.rename(self.dir / name)

    def configure(self, text: str | None) -> None:
        """Replace or remove gpupod.conf, and wait until the job_submit plugin has taken that in."""
        path = self.dir / "gpupod.conf"
        if text == (path.read_text() if path.exists() else None):
            return
        said = len(self.log())
        if text is None:
            path.unlink()
        else:
            self.write(path.name, text)
        self._await(lambda: str(path) in self.log()[said:], "gpupod.conf to be read")

    def await_snapshot(self, since: int = 0) -> None:
        """Wait until the job_submit plugin has described a pod, past that place in the log."""
        self._await(lambda: "gpupod: pod " in self.log()[since:], "gpupod's snapshot")

    def log(self, daemon: str = "slurmctld") -> str:
        """The log of slurmctld, or of a node's slurmd and its steps."""
        return (self.dir / f"{daemon}.log").read_text(errors="replace")

    def start_daemon(self, name: str, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        """Run a foreground server that ends with the cluster."""
        variables = {**self.env, **self._daemon_env, **(env or {})}
        self.daemons[name] = Daemon(command, variables, self.dir / f"{name}.out")
        self._cleanup.callback(self.daemons[name].kill)

    def stop_controller(self) -> None:
        """Stop slurmctld in good order."""
        controller = self.daemons["slurmctld"]
        os.kill(controller.pid, signal.SIGTERM)
        wait_for(lambda: not controller.alive, "slurmctld to stop")

    def restart_controller(self) -> None:
        """Stop slurmctld, and start it on the saved state."""
        self.stop_controller()
        self.start_controller()

    def check_daemons(self) -> None:
        """Raise, with its last words, if a daemon has died."""
        for name, daemon in self.daemons.items():
            if not daemon.alive:
                output = (self.dir / f"{name}.out").read_text(errors="replace")
                raise RuntimeError(f"{name} has died:\n{output[-4000:]}")

    def _lay_out(self) -> None:
        self.dir = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gpupod-", dir=SCRATCH)))
        self.home = self.dir / "home"
        for folder in (self.dir, self.home, self.dir / "dev", self.dir / "state", self.dir / "spool"):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        shutil.chown(self.home, USER.pw_uid, USER.pw_gid)
        # Slurm wants a character device for each GPU, and follows links.
        for minor in range(max(group.gpus for group in self.nodes)):
            (self.dir / f"dev/nvidia{minor}").symlink_to(os.devnull)
        self.env = {
            "PATH": f"{self.prefix}/bin:{SYSTEM_PATH}",
            "HOME": str(self.home),
            "SLURM_CONF": str(self.dir / "slurm.conf"),
        }
        self._clients: set[subprocess.Popen[str]] = set()
        self._cleanup.callback(lambda: [self._end_client(process) for process in list(self._clients)])

    def _end_client(self, process: subprocess.Popen[str]) -> None:
        with process, contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        self._clients.discard(process)

    def _port(self) -> int:
        return self._cleanup.enter_context(reserve_port()).getsockname()[1]

    def _settings(self) -> dict[str, object]:
        gres_types = {"gpu"} | {gres.split(":")[0] for group in self.nodes for gres in group.other_gres}
        return {
            "ClusterName": "test",
            "SlurmctldHost": f"{socket.gethostname().split('.')[0] if self._backup else 'localhost'}({self.address})",
            "SlurmctldPort": self.port,
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny" if _own_loopback_address() else "",
            "SlurmUser": OWNER.pw_name,
            "SlurmdUser": OWNER.pw_name,
            "AuthInfo": "socket={dir}/munge.socket",
            "StateSaveLocation": "{dir}/state",
            "SlurmctldPidFile": "{dir}/slurmctld.pid",
            "SlurmctldLogFile": "{dir}/slurmctld.log",
            "SlurmctldParameters": "enable_configless" if self._configless else "",
            "SlurmdSpoolDir": "{dir}/spool/%n",
            "SlurmdPidFile": "{dir}/%n.pid",
            "SlurmdLogFile": "{dir}/%n.log",
            "SlurmdParameters": "config_overrides",
            "ProctrackType": "proctrack/pgid",
            "TaskPlugin": "task/affinity",
            "MpiDefault": "none",
            "MailProg": "/bin/true",
            "MessageTimeout": 30,
            "ReturnToService": 2,
            "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core",
            "GresTypes": ",".join(sorted(gres_types)),
            "PluginDir": f"{system_plugin_dir()}:{self.plugin_dir}" if self.plugin_dir.exists() else "",
            "JobSubmitPlugins": "gpupod" if self._job_submit else "",
            "TopologyPlugin": "topology/block" if self._blocks else "",
            "SwitchType": "switch/nvidia_imex" if self._imex else "",
            "SwitchParameters": f"imex_dev_major={IMEX_MAJOR}" if self._imex else "",
        }

    def _write_configuration(self) -> None:
        self.address = _own_loopback_address() or "127.0.0.1"
        self.port = self._port()
        replaced = {line.split("=")[0].lower() for line in self._slurm_conf}
        lines = [f"{key}={value}" for key, value in self._settings().items() if value and key.lower() not in replaced]
        lines += self._slurm_conf
        if self._backup:
            lines += [f"SlurmctldHost=backup({BACKUP_ADDRESS})"]
        if self._accounting:
            self._database_port = self._port()
            lines += [
                "AccountingStorageType=accounting_storage/slurmdbd",
                f"AccountingStorageHost={self.address}",
                f"AccountingStoragePort={self._database_port}",
                "AccountingStoragePass={dir}/munge.socket",
                f"AccountingStorageEnforce={self._accounting}",
            ]
        for group in self.nodes:
            lines.append(group.slurm_conf_line(self.address, [self._port() for _ in group.names]))
        lines += [f"PartitionName={name} {rest}" for name, rest in self._partitions.items()]
        gres = [line for group in self.nodes for line in group.gres_conf_lines(self.dir / "dev")]
        files = {"slurm.conf": "\n".join([*lines, ""]), "gres.conf": "\n".join(["AutoDetect=off", *gres, ""])}
        if slurm_release() >= (24, 5):
            files["cgroup.conf"] = "CgroupPlugin=disabled\n"
        for name, text in (files | self._files).items():
            self.write(name, text.replace("{dir}", str(self.dir)))

    def _start_daemons(self) -> None:
        self.write("munge.key", os.urandom(64).hex(), 0o600)
        paths = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={self.dir}/munge.{suffix}" for option, suffix in paths.items()]
        self.start_daemon("munged", ["munged", "--foreground", "--force", *options])
        self._await((self.dir / "munge.pid").exists, "munged")
        if self._accounting:
            self._start_database()
        self.start_controller()
        if self._backup:
            self._start_backup()
        names = [name for group in self.nodes if group.slurmd for name in group.names]
        for name in names:
            self.start_daemon(name, self._slurmd_command(name))
        self._await(lambda: {"idle"}.issuperset(map(self.node_states().get, names)), "the nodes to be idle")

    def _slurmd_command(self, name: str) -> list[str]:
        slurmd = [*self._wrappers.get(name, ()), "slurmd", "-D", "-N", name]
        if self._imex:
            # slurmd makes and empties the channels' folder, so it must not have the machine's /dev.
            script = (
                'mkdir -p "$0"; mount -t tmpfs -o mode=755 dev "$0"; cp -ax /dev/. "$0";'
                ' mount --bind /dev/pts "$0/pts"; mount --bind /dev/shm "$0/shm"; mount --rbind "$0" /dev; exec "$@"'
            )
            slurmd = ["unshare", "--mount", "sh", "-ec", script, f"{self.dir}/{name}.dev", *slurmd]
        if not self._configless:
            return slurmd
        # With no file to say otherwise, slurmd uses MUNGE's usual socket and writes /run/slurm: give it its own /run.
        script = 'mount -t tmpfs run /run; mkdir /run/munge; ln -s "$0" /run/munge/munge.socket.2; exec "$@"'
        private_run = ["unshare", "--mount", "sh", "-ec", script, f"{self.dir}/munge.socket"]
        return [*private_run, *slurmd, "--conf-server", f"{self.address}:{self.port}"]

    def start_controller(self) -> None:
        said = len(self.log()) if "slurmctld" in self.daemons else 0
        # From 24.11 slurmctld runs itself again, and under a wrapper finds itself only by a whole path.
        slurmctld = shutil.which("slurmctld", path=SYSTEM_PATH)
        self.start_daemon("slurmctld", [*self._wrappers.get("slurmctld", ()), slurmctld, "-D"])
        self._await(lambda: is_listening(self.port), "slurmctld")
        if self._job_submit and self._awaits_snapshot:
            self.await_snapshot(said)

    def _start_backup(self) -> None:
        # A controller knows itself by its host name, and listens on that name's address.
        hosts = self.write("hosts", f"{Path('/etc/hosts').read_text()}\n{BACKUP_ADDRESS} backup\n")
        script = f'echo backup >/proc/sys/kernel/hostname; mount --bind {hosts} /etc/hosts; exec "$@"'
        own = (self.dir / "slurm.conf").read_text().replace("slurmctld.pid", "backup.pid")
        slurmctld = ["slurmctld", "-D", "-L", f"{self.dir}/backup.log", "-f", str(self.write("backup.conf", own))]
        self.start_daemon("backup", ["unshare", "--uts", "--mount", "sh", "-ec", script, "sh", *slurmctld])
        self._await((self.dir / "backup.log").exists, "the backup controller")

    def _start_database(self) -> None:
        port = self._port()
        data = [f"--datadir={self.dir}/database", f"--user={OWNER.pw_name}"]
        self.run(["mariadb-install-db", "--no-defaults", *data], admin=True, check=True)
        # Left to make it, slurmdbd connects twice with one handle, which MariaDB 11.8's library does not survive.
        (self.dir / "database/slurm_acct_db").mkdir()
        listen = [f"--socket={self.dir}/mariadb.socket", "--bind-address=127.0.0.1", f"--port={port}"]
        self.start_daemon("mariadb", ["mariadbd", "--no-defaults", "--skip-grant-tables", *data, *listen])
        self._await(lambda: is_listening(port), "MariaDB")
        settings = {
            "AuthType": "auth/munge",
            "AuthInfo": f"socket={self.dir}/munge.socket",
            "DbdHost": "localhost",
            "DbdPort": self._database_port,
            "SlurmUser": OWNER.pw_name,
            "PidFile": self.dir / "slurmdbd.pid",
            "StorageType": "accounting_storage/mysql",
            "StorageHost": "127.0.0.1",
            "StoragePort": port,
            "StorageUser": OWNER.pw_name,
        }
        self.write("slurmdbd.conf", "".join(f"{key}={value}\n" for key, value in settings.items()), 0o600)
        self.start_daemon("slurmdbd", ["slurmdbd", "-D"])
        self._await(lambda: is_listening(self._database_port), "slurmdbd")

    def _await(self, condition: Callable[[], object], what: str) -> None:
        try:
            wait_for(lambda: self.check_daemons() or condition(), what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log()[-4000:]}") from None


@functools.cache
def _own_loopback_address() -> str | None:
    """Slurm listens everywhere or on the host name's address, so only if that is loopback can it be held there."""
    with contextlib.suppress(OSError):
        address = socket.gethostbyname(socket.gethostname())
        if ipaddress.ip_address(address).is_loopback:
            return address
    return None


def parse_shares(text: str) -> dict[str, Share]:
    """Each node's share, from what `scontrol --details show job` says of one job."""
    shares = {}
    for nodes, cpus, memory, gres in re.findall(r" Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+) GRES=(\S*)", text):
        gpus = sum(int(count) for count in re.findall(r"\bgpu:(?:[^:(,]+:)?(\d+)", gres))
        for node in _expand_hostlist(nodes):
            shares[node] = Share(gpus, len(_expand_ranges(cpus)), int(memory))
    return shares


def _expand_ranges(ranges: str) -> list[int]:
    bounds = [part.split("-") for part in ranges.split(",")]
    return [number for pair in bounds for number in range(int(pair[0]), int(pair[-1]) + 1)]


def _expand_hostlist(hostlist: str) -> list[str]:
    names = []
    for stem, ranges in re.findall(r"([^,\[\]]+)(?:\[([^\]]+)\])?", hostlist):
        names += [f"{stem}{number}" for number in _expand_ranges(ranges)] if ranges else [stem]
    return names
