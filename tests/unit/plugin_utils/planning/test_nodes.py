import json
import random

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.paths import FIXTURES
from tests.support.planning import declared, discovered, lines, planned, texts

CPUS = "CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"
A100 = [{"name": "gpu", "type": "a100", "count": 4}]


def names(result):
    return [line.split()[0].removeprefix("NodeName=") for line in lines(result, "NodeName")]


def test_equal_nodes_share_a_line_in_any_order():
    result = planned({f"n{n}": declared(memory_mb=64000 if n % 2 else 128000) for n in range(1, 7)})
    assert lines(result, "NodeName") == [
        f"NodeName=n[1,3,5] {CPUS} RealMemory=60800",
        f"NodeName=n[2,4,6] {CPUS} RealMemory=121600",
    ]
    assert result.warnings == []


def test_a_few_mib_do_not_split_a_line_and_the_smallest_counts():
    result = planned({f"n{n}": discovered(memory_mb=64000 + 7 * n) for n in range(4)}, slurm_memory_reserve_mb=1000)
    assert lines(result, "NodeName") == [f"NodeName=n[0-3] {CPUS} RealMemory=63000"]


def test_real_memory_is_below_what_the_machine_has():
    assert "RealMemory=15200" in texts(planned({"n1": declared(memory_mb=16384900 // 1024)}))["slurm.conf"]
    assert "RealMemory=2031616" in texts(planned({"n1": declared(memory_mb=2048000)}))["slurm.conf"]


def test_node_with_half_the_memory_has_its_own_line_and_a_warning_on_every_run():
    hosts = {f"n{n}": discovered(memory_mb=32000 if n == 4 else 64000) for n in range(1, 7)}
    first = planned(hosts)
    for result in (first, planned(hosts, known=first.known_hardware)):
        assert names(result) == ["n[1-3,5-6]", "n4"]
        assert [warning[:47] for warning in result.warnings] == ["n4 is unlike the rest of the group slurm_comput"]


def test_node_with_its_own_group_or_name_pattern_is_not_an_outlier():
    hosts = {
        "n1": declared(),
        "n2": declared(),
        "n3": declared(),
        "n4": declared(gres=A100),
        "big1": declared(sockets=4),
    }
    assert planned(hosts, groups={"gpu": ["n4"]}).warnings == []


def test_order_of_the_inventory_does_not_matter():
    hosts = [(f"n{n}", declared(memory_mb=64000 * (1 + n % 3), gres=A100[: n % 2])) for n in range(30)]
    shuffled = random.Random(3).sample(hosts, len(hosts))
    assert texts(planned(dict(hosts))) == texts(planned(dict(shuffled)))


def test_declared_hardware_wins_over_discovery():
    assert "CPUs=32" in texts(planned({"n1": {**discovered(), **declared(sockets=4)}}))["slurm.conf"]


def test_addresses_follow_the_order_of_the_folded_names():
    hosts = {
        "127.0.0.9": {**declared(), "slurm_node_name": "n1"},
        "n2.example.org": {**declared(), "slurm_node_addr": "127.0.0.3"},
    }
    assert lines(planned(hosts), "NodeName")[0].startswith("NodeName=n[1-2] NodeAddr=127.0.0.9,127.0.0.3 CPUs")


def test_entry_without_a_layout_adds_to_the_hardware_and_one_with_it_replaces_it():
    entries = [{"name": "n1", "weight": 5, "Feature": ["ib", "ssd"]}, {"name": "n[2-3]", "Procs": 4.0}]
    assert lines(planned({"n1": discovered(), "n2": discovered()}, slurm_nodes=entries), "NodeName") == [
        f"NodeName=n1 {CPUS} RealMemory=60800 Weight=5 Features=ib,ssd",
        "NodeName=n[2-3] CPUs=4",
    ]


@pytest.mark.parametrize(
    ("hosts", "variables", "message"),
    [
        (
            {"n1": {}, "n2": {"__hardware_found": {"msg": "no route"}}},
            {},
            r"No hardware is known for n\[1-2\].*no route",
        ),
        ({"n1.a": declared(), "n1.b": declared()}, {}, "n1 is in slurm_compute twice, as n1.a and n1.b"),
        ({"n1": declared()}, {"slurm_nodes": [{"name": "n1", "CPUs": 2}]}, "n1 is defined twice"),
        ({}, {"slurm_nodes": [{"name": "n[1-2],n2", "CPUs": 2}]}, "n2 is in slurm_nodes twice"),
        ({}, {"slurm_nodes": [{"name": "n1", "CoresPerSocket": "16.0"}]}, "CoresPerSocket is '16.0'"),
        ({"127.0.0.9": declared()}, {}, "127.0.0.9 is an IP address"),
        ({"n1": {**declared(), "slurm_node_name": "a b"}}, {}, "The Slurm name of n1"),
        ({"n1": declared(memory_mb="64G")}, {}, "slurm_hardware of n1: memory_mb is '64G'"),
        ({"n1": declared(socket=2)}, {}, "unknown key socket"),
        ({"n1": declared(features=["a\nb"])}, {}, "break out of its line"),
        ({"n1": declared()}, {"slurm_memory_reserve_mb": 64000}, "leaves n1 none"),
        ({}, {}, "has no nodes"),
    ],
)
def test_refusal_names_the_node(hosts, variables, message):
    with pytest.raises(InputError, match=message):
        planned(hosts, **variables)


class TestLastKnownHardware:
    first = planned({"n1": discovered(gres=A100), "n2": discovered(gres=A100)})

    def again(self, n2, **variables):
        return planned({"n1": discovered(gres=A100), "n2": n2}, known=self.first.known_hardware, **variables)

    @pytest.mark.parametrize("n2", [{}, {"__hardware_found": {"msg": "off"}}, discovered(memory_mb=63990, gres=A100)])
    def test_absent_node_and_a_few_mib_change_nothing(self, n2):
        result = self.again(n2)
        assert (texts(result), result.known_hardware) == (texts(self.first), self.first.known_hardware)

    @pytest.mark.parametrize(
        ("now", "loss"),
        [
            (discovered(memory_mb=56000, gres=A100), "56000 MiB of memory of 64000"),
            (discovered(gres=[{**A100[0], "count": 3}]), "3 gpu of 4"),
            (discovered(sockets=1, gres=A100), "8 CPUs of 16"),
        ],
    )
    def test_loss_is_reported_and_adopted_only_when_asked(self, now, loss):
        kept = self.again(now, slurm_allow=["shrink:n1"])
        assert texts(kept) == texts(self.first)
        assert f"n2 has shrunk: it has {loss}" in kept.warnings[0]
        assert names(self.again(now, slurm_allow=["shrink:n2"])) == ["n1", "n2"]

    def test_growth_is_adopted(self):
        assert names(self.again(discovered(memory_mb=128000, gres=A100))) == ["n1", "n2"]

    def test_file_of_format_1_opens(self):
        result = planned({"g1": {}, "g2": {}}, known=(FIXTURES / "formats/hardware-1.json").read_text())
        assert lines(result, "NodeName") == [f"NodeName=g[1-2] {CPUS} RealMemory=60800 Gres=gpu:a100:4 Features=ib"]
        assert lines(result, "Node", "gres.conf") == [
            "NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia[0-3] Cores=0-7"
        ]

    def test_file_of_the_first_release_opens_whole(self):
        text = (FIXTURES / "formats/hardware-1-moab.json").read_text()
        result = planned({"g1": {}, "g2": {}}, groups={"moab_server": ["head"]}, known=text)
        assert names(result) == ["g[1-2]", "m[1-3]"]
        assert lines(result, "Partition") == ["PartitionName=batch Nodes=m[1-3] Default=YES"]
        assert result.known_hardware == text

    @pytest.mark.parametrize(("version", "unaligned"), [(1, None), (2, True)])
    def test_each_format_is_written_back_in_its_own_version(self, version, unaligned):
        text = (FIXTURES / f"formats/hardware-{version}.json").read_text()
        stored = json.loads(planned({"g1": {}, "g2": {}}, known=text).known_hardware)
        assert stored["format_version"] == version
        assert stored["nodes"][0]["hardware"]["gres"][0].get("unaligned") is unaligned

    @pytest.mark.parametrize(
        ("text", "message"), [(json.dumps({"format_version": 3}), "has format 3"), ("{", "damaged")]
    )
    def test_newer_or_damaged_file_is_refused(self, text, message):
        with pytest.raises(InputError, match=message):
            planned({"n1": declared()}, known=text)
