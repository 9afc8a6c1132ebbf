"""What a step is told at its end, and what the history gets, with real traffic and a link that really flaps."""

import json
import re

import pytest

from harness.guest import USER
from harness.probe import messages
from harness.verify import SRUN, TOLERANT

MEGABYTES = 3
# pod1 sends to pod2 at the address given.
TCP = f"""
import os, socket, sys, time
address = sys.argv[1], 7777
if os.environ["SLURM_NODEID"] == "1":
    socket.create_server(address).accept()[0].makefile("rb").read()
else:
    while (peer := socket.socket()).connect_ex(address):
        time.sleep(0.2)
    peer.sendall(bytes({MEGABYTES} * 10**6))
    peer.shutdown(socket.SHUT_WR)
    peer.recv(1)
"""


@pytest.fixture
def history(guests):
    """Gives the lines that pod2 has recorded."""
    conf = "/etc/slurm/gpupod.conf"
    keep = f"cp {conf} /tmp/kept.conf; printf '[node]\\nhistory = /tmp/history/%%n\\n' >>{conf}"
    with guests[1].changed(keep, f"mv /tmp/kept.conf {conf}; rm -rf /tmp/history"):
        yield lambda: [json.loads(line) for line in guests[1].run("cat /tmp/history/pod2").stdout.splitlines()]


def received(line, member):
    return {link["name"]: link[member] for link in line["rails"] + line["front_end"] if member in link}


def test_rdma_is_told_from_tcp_on_a_rail_and_on_the_front_end(guests, history):
    for guest in guests:
        guest.put({"/tmp/tcp.py": TCP})
    packets = "cat /sys/class/infiniband/mlx5_2/ports/1/hw_counters/rcvd_pkts"
    before = int(guests[1].run(packets).stdout)
    rdma = guests[0].run(f"{SRUN} gpupod verify {TOLERANT} --rails mlx5_2", user=USER, seconds=600)
    counted = int(guests[1].run(packets).stdout) - before
    both = "python3 -IS /tmp/tcp.py 10.77.100.2 && python3 -IS /tmp/tcp.py 10.77.5.2"
    tcp = guests[0].run(f"{SRUN} --gpupod-verbose sh -c '{both}'", user=USER)

    by_rdma, by_tcp = history()
    assert messages(rdma.stderr) == [] and by_rdma["findings"] == by_tcp["findings"] == []
    assert {rail: count for rail, count in received(by_rdma, "received_packets").items() if count} == {"mlx5_2": counted}
    assert counted > 50 and received(by_rdma, "received")["front0"] < 10**6
    assert not any(received(by_tcp, "received_packets").values())
    for count in (received(by_tcp, "received")["front0"], received(by_tcp, "netdev_received")["mlx5_5"]):
        assert MEGABYTES <= count / 1e6 < MEGABYTES + 1
    assert re.search(rf"gpupod: pod1: front end front0 sent {MEGABYTES}\.\d MB and received 0\.\d MB", tcp.stderr)
    assert re.search(rf"gpupod: pod2: rail mlx5_5 sent 0 and received 0 packets by RDMA; .* received {MEGABYTES}\.\d MB", tcp.stderr)


def test_a_cancelled_jobs_output_names_the_link_that_flapped(guests, history):
    pod1, pod2 = guests
    script = "srun sh -c 'touch /tmp/started; exec sleep 600'"
    job = pod1.run(f'sbatch --parsable -o flap -C gpupod -N2 --gres=gpu:a100:8 --wrap "{script}"', user=USER).stdout.strip()
    # The first reading of the counters runs beside the step's start.
    pod2.run("until [ -e /tmp/started ] && ! pgrep -x gpupod-read; do sleep 0.2; done; rm /tmp/started")
    pod2.run("for _ in 1 2; do ip link set rail3 down; sleep 1; ip link set rail3 up; sleep 1; done")
    pod1.run(f'scancel {job}; while [ "$(squeue -h)" ]; do sleep 0.3; done; rm /tmp/started')

    (line,) = messages(pod1.run("cat flap", user=USER).stdout)
    assert re.match(r"gpupod: pod2: rdma-port: mlx5_3: during the step, the link went down 2 times\. Fix: ", line)
    (recorded,) = history()
    assert [(item["id"], item["subject"]) for item in recorded["findings"]] == [("rdma-port", "mlx5_3")]
    assert (recorded["job"], recorded["signal"]) == (int(job), 15)
