import pytest

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.destinations.delivery import deliver


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.slow)])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_old_runs_are_pruned_and_foreign_files_stay(prefix, send):
    foreign = {
        "notes.txt",
        "runs/march/recommendations.parquet",
        "runs/20200101T000000.000Z/manifest.json",
        "runs/20250101T000001.000Z/model/notes.txt",
    }
    prefix.system.pipe({f"{prefix.url}/{name}": b"{}" for name in foreign})

    for number in range(1, 6):
        send(prefix, number)

    files = "manifest.json", "model/weights.npy", "recommendations.parquet", "audiences.parquet"
    kept = {f"runs/20250101T00000{number}.000Z/{name}" for number in (3, 4, 5) for name in files}
    assert prefix.names() == foreign | kept | {"latest.json"}


def test_somebody_else_s_pointer_is_never_replaced(prefix, send):
    prefix.system.pipe_file(f"{prefix.url}/latest.json", b'{"version": 3}')

    with pytest.raises(InputError, match="Firstlight did not write"):
        send(prefix, 1)
    assert prefix.names() == {"latest.json"}


@pytest.mark.slow
def test_a_mistyped_bucket_is_not_created(s3, run_of):
    with pytest.raises(InputError, match=r"refused|does not exist"):
        deliver(run_of(1), "s3://mistyped/results", keep_runs=2)
    assert not s3.exists("mistyped")
