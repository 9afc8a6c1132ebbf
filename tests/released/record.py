"""Usage: PYTHONPATH=tests python3 -m released.record PREFIX

Writes capture/ and answers.json with the gpupod in PREFIX, which must be a build of the release,
commit be88168. Run it only to add a case: a later build's answers would prove nothing.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.faults import Capture, pci
from harness.machines.model import Cpus, HostBridge, Machine, Switch
from harness.machines.parts import A100
from released.cluster import HERE, Site

EMPTY = "--config {dir}/empty.conf"
BARE = f"{EMPTY} --topology {{dir}}/capture"
NAMED = "--config {dir}/detect.conf --profile lab --nccl-topology {dir}/nccl-topology.xml"
WORKER = "LOCAL_RANK=1 LOCAL_WORLD_SIZE=8"
PAIR = "-p gpu -C gpupod -N1 --gres=gpu:2 -n3"
TASKS = "--label printenv"
PLAIN = "conf={dir}/empty.conf topology={dir}/capture check=off"
OPTIONS = {
    "gpupod": ["on", "off"],
    "gpupod-bind": ["socket", "local", "none"],
    "gpupod-map": ["cyclic", "block"],
    "gpupod-visible": ["all", "own", "first"],
    "gpupod-check": ["off", "warn", "fail"],
}
CHOICES = [(name, name.upper().replace("-", "_"), value) for name, values in OPTIONS.items() for value in values]

COMMANDS = [
    *(f"gpupod {words}" for words in ("--version", "--help", "-h", "help", "", "nonsense", "PLAN --ntasks 1")),
    *(f"gpupod {name} --help" for name in "plan,topo,check,capture,exec,verify,config init,config check".split(",")),
    "gpupod plan --json --ntasks 4",
    "gpupod plan --json --ntasks 1 --nodes 1",
    "SLURM_JOB_ID=7 gpupod plan --json --ntasks 1 --config {dir}/detect.conf --topology {dir}/capture",
    f"gpupod plan --json --ntasks 1 {NAMED} --topology {{dir}}/capture",
    f"gpupod plan --json --ntasks 1 {EMPTY} --topology {{dir}}/capture/topology.xml",
    f"gpupod plan --json {BARE} --ntasks 2 --gpus 0,2 --cpus 0-5,8-9 --cpus-per-task 2 --bind local",
    f"gpupod plan --json {BARE} --ntasks 3 --gpus 0,3 --map block --bind socket",
    f"gpupod plan --json {BARE} --ntasks 3 --gpus 0,3 --map cyclic --bind none",
    f"gpupod plan --json {BARE} --ntasks 2 --task-gpus 3,0",
    "gpupod plan --ntasks 4 --svg | grep '<svg'",
    *(f"gpupod plan {words}" for words in ("", "--ntasks 0", "--ntasks 1 --gpus 9", "--ntasks 1 --profile absent")),
    "gpupod topo",
    "gpupod topo --json",
    f"gpupod topo --json {NAMED} --topology {{dir}}/capture",
    "gpupod check --json",
    f"gpupod check --json {NAMED} --root {{dir}}/capture",
    "gpupod check --quiet",
    *(f"gpupod check --config {{dir}}/lenient.conf --root {{dir}}/capture {strict}" for strict in ("", "--strict")),
    "gpupod check --root absent",
    f"gpupod capture {NAMED} --root {{dir}}/capture again >&2 && gpupod check --json --root again",
    "gpupod capture",
    f"{WORKER} SLURM_JOB_NUM_NODES=2 gpupod exec printenv",
    f"{WORKER} gpupod exec {NAMED} --topology {{dir}}/capture --verbose -- printenv",
    f"{WORKER} gpupod exec {BARE} --bind local --map block --visible own printenv",
    f"{WORKER} gpupod exec {BARE} --bind none --map cyclic --visible first printenv",
    f"{WORKER} gpupod exec {BARE} --bind socket --visible all printenv",
    f"{WORKER} GPUPOD_BIND=local GPUPOD_MAP=block GPUPOD_VISIBLE=own GPUPOD_VERBOSE=1 gpupod exec {BARE} printenv",
    f"{WORKER} GPUPOD=off gpupod exec printenv",
    f"OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=4 gpupod exec {BARE} printenv",
    f"MV2_COMM_WORLD_LOCAL_RANK=3 MV2_COMM_WORLD_LOCAL_SIZE=4 gpupod exec {BARE} printenv",
    f"MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2 gpupod exec {BARE} printenv",
    f"{WORKER} gpupod exec sh -c 'exit 7'",
    "gpupod exec true",
    "gpupod config check",
    "gpupod config check --json",
    "gpupod config check --json --config {dir}/stray.conf",
    "gpupod config init --feature gpupod,spare --audit --print",
    "gpupod config init --config new.conf && gpupod config init --config new.conf --force",
    "gpupod config init",
    "gpupod verify",
    "srun -N2 gpupod verify --json --nccl off",
    "srun -N1 -w pod1 gpupod verify --json --config {dir}/gpupod.conf --rails mlx5_0 --slow-percent 50 --min-gbps 1"
    " --measure-ms 10 --nccl {dir}/absent --nccl-mib 1 --timeout 30 --port 65500 --quiet",
    f"srun -C gpupod -N2 --gres=gpu:a100:4 {TASKS}",
    "srun -C gpupod -N2 --gres=gpu:a100:2 true",
    "srun -N2 --gres=gpu:a100:4 true",
    "sbatch --parsable -p spare -N2 --gres=gpu:h100:2 --wrap printenv",
    "scontrol update job=$(sbatch --parsable -H -C gpupod -N2 --gres=gpu:4 --wrap true) Gres=gpu:2",
    "srun --gpupod-bind=nonsense true",
]

# Each with the plugin's arguments in plugstack.conf.
STEPS = [
    *((f"srun {PAIR} --{option}={value} {TASKS}", PLAIN) for option, _, value in CHOICES),
    *((f"{variable}={value} srun {PAIR} {TASKS}", PLAIN) for _, variable, value in CHOICES),
    (f"srun {PAIR} --gpupod-verbose {TASKS}", PLAIN),
    (f"GPUPOD_VERBOSE=1 srun {PAIR} {TASKS}", PLAIN),
    (f"GPUPOD=off srun {PAIR} --gpupod=on {TASKS}", PLAIN),
    *(
        (
            f"{command} {PAIR} --gpupod=on --gpupod-bind=local --gpupod-map=block --gpupod-visible=own"
            f" --gpupod-check=off --gpupod-verbose {step}",
            f"{PLAIN} default=off",
        )
        for command, step in [("sbatch --parsable", f"--wrap 'srun {TASKS}'"), ("salloc", f"srun {TASKS}")]
    ),
    (f"srun {PAIR} {TASKS}", "default=off"),
    (
        f"srun -C gpupod -N2 --gres=gpu:4 {TASKS}",
        f"{PLAIN} profile=lab profile_dir={{dir}}/profiles rails=mlx5_0,mlx5_2 rails_isolated=yes"
        " skip_checks=roce-mtu nccl_topology={dir}/nccl-topology.xml",
    ),
]


def faulty_node(folder):
    hosts = [
        HostBridge(bus, numa, [Switch(bus + 1, [A100.gpu(bus + 7), A100.roce(bus + 8, f"mlx5_{index}")])])
        for index, (bus, numa) in enumerate([(0x00, 0), (0x10, 0), (0x80, 2), (0x90, 2)])
    ]
    hosts.append(HostBridge(0xE0, 3, [A100.nvswitch(0xE1), A100.roce(0xE2, "mlx5_4")]))
    dmi = {"sys_vendor": "Example", "product_name": "Lab server", "chassis_asset_tag": "none"}
    machine = Machine(Cpus(sockets=2, numa_nodes=4, cores=16), hosts, dmi, nvlinks=A100.nvlinks)
    machine.nic("mlx5_2").mtu = 1500
    node = Capture(machine, folder)
    node.take_down("mlx5_1")
    node.set_acs(node.port_above(node.gpus[0]), 0x1D)
    node.write(pci(node.gpus[2], "current_link_width"), "8\n")
    node.record("nvml", "gpus", node.gpus[1], links_up=10)
    node.record("ports", "mlx5_3:1", pfc_mask=8, dscp_priorities="0" * 26 + "3" + "0" * 37, verbs_mtu=1024)
    return folder


def listing(folder):
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_symlink():
            yield f"link {name} {os.readlink(path)}"
        elif path.is_dir():
            if not any(path.iterdir()):
                yield f"folder {name}"
        elif b"\0" in (contents := path.read_bytes()):
            runs = re.finditer(rb"[^\0](\0{0,8}[^\0])*", contents)
            yield " ".join([f"bytes {name} {len(contents)}", *(f"{run.start()}:{run[0].hex()}" for run in runs)])
        else:
            yield f"text {name} {json.dumps(contents.decode())}"


def record_capture(prefix):
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "saved")
        command = [prefix / "bin/gpupod", "capture", "--root", faulty_node(Path(scratch, "node")), saved]
        subprocess.run(command, env={"SLURM_CONF": os.devnull}, check=True)
        (HERE / "capture").mkdir(exist_ok=True)
        for name in ("capture.json", "topology.xml"):
            shutil.move(saved / name, HERE / "capture" / name)
        (HERE / "capture/files.txt").write_text("".join(f"{line}\n" for line in listing(saved)))


def in_rows(value, depth=0):
    """JSON with a line for each task, GPU or finding."""
    flat = json.dumps(value)
    if len(flat) < 120 or not isinstance(value, (dict, list)) or depth > 3:
        return flat
    indent = " " * (depth + 1)
    if isinstance(value, list):
        return "[\n" + ",\n".join(indent + in_rows(item, depth + 1) for item in value) + "]"
    rows = (f"{indent}{json.dumps(key)}: {in_rows(item, depth + 1 + (key == 'tasks'))}" for key, item in value.items())
    return "{\n" + ",\n".join(rows) + "}"


def main():
    prefix = Path(sys.argv[1])
    record_capture(prefix)
    alike = {}
    with Site(prefix, awaits_snapshot=False) as site:
        for command, plugstack in [*((command, "") for command in COMMANDS), *STEPS]:
            answer = {"plugstack": plugstack, **site.observe(command, plugstack)}
            alike.setdefault(json.dumps(answer), {"commands": [], **answer})["commands"].append(command)
    (HERE / "answers.json").write_text(in_rows(list(alike.values())) + "\n")


if __name__ == "__main__":
    main()
