"""A cluster with the files of this folder, and what a command on it can be seen to do."""

import json
import re
import shutil
from pathlib import Path

from harness.cluster import Cluster, Nodes

HERE = Path(__file__).parent
SHAPE = {"gpus": 4, "cores_per_socket": 8, "other_gres": ["nic:4"]}
NODES = [Nodes("pod", **SHAPE), Nodes("spare", gpu_type="h100", features="spare", **SHAPE)]
PARTITIONS = {"gpu": "Nodes=pod[1-2] Default=YES", "spare": "Nodes=spare[1-2]"}

# Not the options' own variables, gpupod's notes to itself, or LAB_JOB, whose number varies.
VARIABLES = re.compile(
    r"GPUPOD_(GPUS|NICS|CPUS|MEMS|BOUND|PROFILE)|(NCCL|UCX|NVSHMEM|CUDA|lab)_\w+|LAB_(?!JOB)\w+"
    r"|LD_LIBRARY_PATH|APPTAINERENV_GPUPOD_GPUS|SLURM_GPUS_ON_NODE"
)
FROM_A_NODE = re.compile(r"gpupod: \S+( \d+)?: ")


def unpack(listing, folder):
    """Git and tar would not keep a capture's links and empty folders well, so files.txt has a line for each entry."""
    for line in listing.read_text().splitlines():
        kind, name, value = (line + " ").split(" ", 2)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to(value.strip())
        elif kind == "text":
            path.write_text(json.loads(value))
        else:
            size, *runs = value.split()
            contents = bytearray(int(size))
            for offset, digits in (run.split(":") for run in runs):
                contents[int(offset) : int(offset) + len(digits) // 2] = bytes.fromhex(digits)
            path.write_bytes(contents)


class Site(Cluster):
    def __init__(self, prefix, **options):
        conf = (HERE / "gpupod.conf").read_bytes().decode()
        super().__init__(prefix, NODES, partitions=PARTITIONS, gpupod_conf=conf, **options)

    def _lay_out(self):
        super()._lay_out()
        for name in ("capture", "profiles"):
            shutil.copytree(HERE / name, self.dir / name, ignore=shutil.ignore_patterns("files.txt"))
            (self.dir / name).chmod(0o755)
        unpack(HERE / "capture/files.txt", self.dir / "capture")
        shutil.copy(HERE / "nccl-topology.xml", self.dir)
        self.write("empty.conf", "")
        self.write("detect.conf", f"[node]\nprofile_dir = {self.dir}/profiles\n")
        self.write("lenient.conf", "[node]\nskip_checks = nvlink rdma-port pcie-acs pcie-link roce-mtu\n")
        self.write("stray.conf", NODES[0].pod_section(nodes="pod[1-2],spare1"))

    def observe(self, command, plugstack):
        """Runs a line of shell. Gives its status, and its JSON, or its tasks' variables and whether a node spoke."""
        self.write("plugstack.conf", f"required {self.plugin_dir}/spank_gpupod.so {self._fill(plugstack)}\n")
        result = self.run(["sh", "-c", self._fill(command)])
        output = self.output(result.stdout.strip()) if command.startswith("sbatch --parsable") else result.stdout
        output = output.replace(str(self.dir), "{dir}")
        seen = {"status": result.returncode}
        if "--json" in command and output:
            seen["json"] = json.loads(output)
        elif command.rstrip("'").endswith("printenv"):
            seen["speaks"] = bool(FROM_A_NODE.search(result.stderr + output))
            seen["tasks"] = {}
            for rank, name, value in sorted(re.findall(r"^(?: *(\d+): )?(\w+)=(.*)$", output, re.M)):
                if VARIABLES.fullmatch(name):
                    seen["tasks"].setdefault(rank or "0", {})[name] = value
        self.cancel_all()
        return seen

    def _fill(self, text):
        return text.replace("{dir}", str(self.dir))
