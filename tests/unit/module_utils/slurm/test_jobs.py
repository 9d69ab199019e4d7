from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts import job_summary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.jobs import (
    parse_job_gpus,
    parse_job_id,
    parse_jobs,
    read_jobs,
)
from tests.support.captures import job_line

MARK = "@0123456789ab@"


def jobs_of(*records):
    return parse_jobs("".join(job_line(MARK, **fields) for fields in records), MARK)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("500_[3-6,9%2]", (500, None, None, 5)),
        ("500_[1-19:3]", (500, None, None, 7)),
        ("500_[0]", (500, None, None, 1)),
        ("500_0", (500, 0, None, 1)),
        ("600+1", (600, None, 1, 1)),
        ("600+0", (600, None, 0, 1)),
    ],
)
def test_job_ids(text, expected):
    assert parse_job_id(text) == expected


def test_a_list_of_tasks_that_was_cut_short_is_not_counted():
    with pytest.raises(ParseError):
        parse_job_id("500_[1,3,5...]")


@pytest.mark.parametrize("more", ["", ",gres/gpu=2", ",gres/gpu=2,gres/gpumem=4G,gres/gpuutil=90"])
def test_typed_and_untyped_gpus_count_once(more):
    (job,) = jobs_of({"tres-alloc": f"cpu=8,mem=62.50G,node=1,gres/gpu:l40s=2{more}"})
    assert job.size == (1, 8, 64000, 2)


@given(st.lists(st.text().filter(lambda name: name != "(null)"), min_size=1, max_size=3))
def test_any_name_comes_back_whole(names):
    assert [job.name for job in jobs_of(*({"Name": name} for name in names))] == names


def squeue_in_chunks(records, size, missing_bytes=0):
    def stream(argv, env):
        data = "".join(job_line(argv[3].rpartition(":")[2], **fields) for fields in records).encode()
        data = data[: len(data) - missing_bytes]
        return (data[at : at + size] for at in range(0, len(data), size))

    return SimpleNamespace(stream=stream)


@pytest.mark.parametrize("size", [1, 7, 300, 1000, 1 << 15])
def test_a_chunk_of_squeues_output_may_end_anywhere(size):
    names = ["plain", "\nbegins with a newline", "données", "\n", "ends with a newline\n"]
    assert [job.name for job in read_jobs(squeue_in_chunks([{"Name": name} for name in names], size))] == names


def test_a_queue_that_stops_in_the_middle_of_a_job_is_refused():
    with pytest.raises(ParseError, match="squeue"):
        read_jobs(squeue_in_chunks([{}, {}], 100, missing_bytes=20))


def test_a_job_may_be_named_as_slurm_writes_nothing():
    (job,) = jobs_of({"Name": "(null)", "Account": "(null)"})
    assert (job.name, job.account, job.command) == ("(null)", "", "")


@pytest.mark.parametrize("text", ["JOBID PARTITION\n", job_line(MARK)[:-20], job_line(MARK) + "x" + MARK + "\n"])
def test_other_output_is_refused(text):
    with pytest.raises(ParseError, match="squeue"):
        parse_jobs(text, MARK)


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"STDOUT": "/w/slurm-7.out"}, "/w/slurm-7.out"),
        ({"STDOUT": "logs/%x-%5j-%%.out"}, "/w/logs/wrap-00007-%.out"),
        ({"STDOUT": "/w/slurm-7.out", "JobArrayID": "4_2"}, "/w/slurm-4_2.out"),
        ({"STDOUT": "slurm-%A_%a.out", "JobArrayID": "4_2"}, "/w/slurm-4_2.out"),
        ({"STDOUT": "/50%j/slurm-%j.out", "WorkDir": "/50%j"}, "/50%j/slurm-7.out"),
        ({"STDOUT": "/logs/%u/%N"}, "/logs/bin/g01"),
        ({"STDOUT": ""}, None),
    ],
)
def test_output_file(fields, path):
    assert jobs_of(fields)[0].output_file == path


def test_times():
    (job,) = jobs_of({"TimeUsed": "3-04:05:06", "TimeLimit": "30:00"})
    assert (job.elapsed_seconds, job.limit_seconds) == (273906, 1800)


def test_a_users_node_counts_once_and_a_suspended_job_keeps_only_its_gpus():
    tres = {"tres-alloc": "cpu=2,node=2,gres/gpu=1"}
    jobs = jobs_of({"NodeList": "g[01-02]", **tres}, {"NodeList": "g[02-03]", **tres}, {"State": "SUSPENDED", **tres})
    assert job_summary.summarise_users(jobs, {}) == [
        {"name": "bin", "jobs": 2, "pending": 0, "nodes": 3, "cpus": 4, "gpus": 3}
    ]


def test_reasons_that_list_nodes_are_one_reason():
    jobs = jobs_of(*({"State": "PENDING", "Reason": f"ReqNodeNotAvail, UnavailableNodes:n{n}"} for n in (1, 2)))
    assert job_summary.summarise_queue(jobs)["pending_by_reason"] == {"ReqNodeNotAvail": 2}


def test_a_name_or_comment_that_imitates_a_record_changes_no_count():
    imitation = "x\nJobId=7 JobName=wrap UserId=bin(2) SubmitTime=1 JOB_GRES=gpu:99 MinCPUsNode=1"

    def record(number, name, count):
        return (
            f"JobId={number} JobName={name} SLUID=sC9 UserId=bin(2) GroupId=bin(2) SubmitTime=17{MARK} Partition=all "
            f"JOB_GRES=gpu:a100:{count} MinCPUsNode=1 Comment={imitation}\n"
        )

    jobs = jobs_of({}, {"JobID": "8", "Name": imitation})
    assert parse_job_gpus(record(7, "wrap", 1) + record(8, imitation, 2), MARK, jobs) == {"7": 1, "8": 2}
