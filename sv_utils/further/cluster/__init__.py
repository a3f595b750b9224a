"""Run `train` and `preprocess` on a cluster.

plan.py cuts the shards, jobs.py hands them out, worker.py runs one and runner.py joins them.
"""

from sv_utils.further.cluster.executors import Dask, Slurm, local_cluster

__all__ = ["Dask", "Slurm", "local_cluster"]
