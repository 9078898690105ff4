"""The one runner behind the bootstrap, cross-validation and simulation."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..options import whole

Outcome = TypeVar("Outcome")
Task = Callable[[np.random.Generator, range], Outcome]

CHUNK_NUMBERS = 6_000_000  # numbers alive at once in one chunk
LARGEST_CHUNK = 500


@dataclass(frozen=True)
class Runner:
    """A chunk's seed depends on its number alone, so no result depends on who runs it."""

    seed: int
    n_jobs: int | None = None
    progress: bool = False
    backend: str | None = None

    @classmethod
    def of(
        cls, seed: Any, n_jobs: Any = None, progress: bool = False, backend: str | None = None
    ) -> "Runner":
        """From users' keywords. Without a seed, one is drawn; the result reports it."""
        seed = np.random.default_rng().integers(2**31) if seed is None else seed
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
        return cls(
            whole("seed", seed, 0), None if n_jobs is None else int(n_jobs), bool(progress), backend
        )

    def run(
        self, jobs: Sequence[tuple[Task[Outcome], list[range]]]
    ) -> Generator[Outcome, None, None]:
        """The outcome of each task on each of its chunks, in order."""
        from joblib import Parallel, delayed, parallel_config
        from tqdm.auto import tqdm

        work = [(task, *each) for task, chunks in jobs for each in enumerate(chunks)]
        calls = (delayed(_run_chunk)(*each, self.seed) for each in work)
        n_jobs = -1 if self.n_jobs is None and self.backend == "dask" else self.n_jobs
        try:
            # Only parallel_config knows the back ends that live outside joblib.
            with parallel_config(self.backend) if self.backend else nullcontext():
                parallel = Parallel(n_jobs, return_as="generator", prefer="threads")
        except (ImportError, ValueError) as error:
            raise InputError(
                f"The back end {self.backend!r} cannot start: {str(error).splitlines()[0]} "
                "For 'dask', install the extra [dask] and create a Client first."
            ) from error
        total = sum(len(members) for *_, members in work)
        with one_blas_thread(), tqdm(total=total, disable=not self.progress, leave=False) as bar:
            for outcome, (*_, members) in zip(parallel(calls), work, strict=True):
                bar.update(len(members))
                yield outcome

    def map(self, task: Task[Outcome], chunks: list[range]) -> list[Outcome]:
        return list(self.run([(task, chunks)]))


def split(replicates: int, numbers_each: int) -> list[range]:
    """Nearly equal chunks of bounded memory. Each has two replicates or more."""
    size = int(np.clip(CHUNK_NUMBERS // numbers_each, 4, LARGEST_CHUNK))
    count = -(-replicates // size)
    return [range(k * replicates // count, (k + 1) * replicates // count) for k in range(count)]


def _run_chunk(task: Task[Outcome], number: int, members: range, seed: int) -> Outcome:
    # A worker process has its own BLAS to restrain.
    with one_blas_thread():
        return task(
            np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,))), members
        )


def one_blas_thread() -> AbstractContextManager:
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
