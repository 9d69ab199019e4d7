import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.gres import (
    gpus_in_gres,
    gpus_in_tres,
    occupied_gpus,
    parse_tres,
)


@pytest.mark.parametrize("extra", ["", ",gres/gpu=2", ",gres/gpu=2,gres/gpumem=4G,gres/gpuutil=90"])
def test_typed_gpus_are_not_counted_again_in_the_total(extra):
    assert gpus_in_tres(parse_tres(f"cpu=8,gres/gpu:l40s=2{extra}")) == {"l40s": 2}


def test_gpus_of_an_untracked_type_are_untyped():
    assert gpus_in_tres(parse_tres("gres/gpu=4,gres/gpu:a100=3")) == {"a100": 3, "untyped": 1}


@pytest.mark.parametrize(
    ("text", "gpus"),
    [
        ("gpu:a100_2g.20gb:3(S:0)", {"a100_2g.20gb": 3}),
        ("gpu:4(S:0-1)", {"untyped": 4}),
        ("gpu:t4:2(S:2,7),mps:200,shard:8", {"t4": 2}),
        ("gpu:t4:2(IDX:0,2),gpu:a30:1(IDX:4)", {"t4": 2, "a30": 1}),
        ("gpu:(null):3(IDX:0-2),shard:(null):0(0/4,0/4)", {"untyped": 3}),
        ("gpu:3090:2,lustre:no_consume:4G", {"3090": 2}),
        ("gpu:a40:0(IDX:N/A)", {}),
        ("(null)", {}),
    ],
)
def test_gpus_in_gres(text, gpus):
    assert gpus_in_gres(text) == gpus


@pytest.mark.parametrize(
    ("used", "occupied"),
    [
        ("gpu:a100:1(IDX:0),shard:a100:0(0/8,0/8,0/8,0/8)", 1),
        ("gpu:a100:1(IDX:0),shard:a100:2(0/8,1/8,1/8,0/8)", 3),
        ("gpu:a100:0(IDX:N/A),shard:9", 2),
        ("gpu:a100:4(IDX:0-3),shard:a100:1", 4),
    ],
)
def test_gpu_with_a_busy_shard_is_occupied(used, occupied):
    assert occupied_gpus("gpu:a100:4,shard:a100:32", used) == {"a100": occupied}
