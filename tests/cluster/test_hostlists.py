import random

from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import fold
from tests.cluster.harness.daemons import SlurmCluster


def test_slurm_expands_our_fold_to_exactly_those_names(release):
    chance = random.Random(1)
    cases = [case.split(",") for case in ("gpu007,gpu008", "n1,n02,n3", "n08,n9", "r1n1-ib,r1n2-ib", "n09,n10,n9")]
    for _ in range(40):
        numbers = [f"{chance.choice([0, 90]) + chance.randrange(14):0{chance.randint(1, 3)}}" for _ in range(25)]
        cases.append(list({chance.choice(["n", "r1n", "r2n"]) + n + chance.choice(["", "", "-ib"]) for n in numbers}))
    with SlurmCluster(release) as cluster:
        cluster.configure()
        for names in cases:
            assert sorted(cluster.run("scontrol", "show", "hostnames", fold(names)).split()) == sorted(names)
