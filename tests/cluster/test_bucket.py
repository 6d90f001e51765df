from concurrent.futures import ThreadPoolExecutor

import rumorray
from rumorray.storage import home
from rumorray.store.results import Store
from tests.helpers import run_here, write_job


def test_jobs_that_write_to_a_bucket_at_once_count_each_result_once(s3, tmp_path):
    rumorray.fetch_dataset("demo")
    jobs = [write_job(tmp_path, name, models=["random", "majority"], seeds=3) for name in ("one", "two", "three")]
    with ThreadPoolExecutor() as pool:
        assert sum(len(plan.fits) for plan in pool.map(run_here, jobs)) >= 6
    before = rumorray.results()
    Store(home()).compact(most_small_files=0)
    assert len(Store(home()).table.files()) == 1
    assert before["seeds"].tolist() == [3, 3]
    assert rumorray.results().equals(before)
