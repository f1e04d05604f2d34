"""A run of `sc watch` that a newer save has ended. What its tests had shown before that save still holds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from scorecard.git.tree import blob_id

if TYPE_CHECKING:
    from scorecard.job import Job


class Superseded(NamedTuple):
    since_ns: int  # Until then, no file of `paths` had been saved.
    paths: frozenset[str]
    uncommitted: Mapping[str, bytes]  # The content that git lacks, by path, as it was when the run began.

    def rewind(self, job: "Job") -> frozenset[str]:
        """Have the job's tree give the saved files as they were judged. Returns those for which it now does.

        One that was read since it may have been saved is left out: what was made of its new content may be held.
        """
        repository, rewound = job.change.repository, set()
        for path in filter(job.tree.is_file, self.paths):
            oid, data = job.tree.entry(path)[1], self.uncommitted.get(path)
            if data is None and repository and repository.indexed(path) == job.tree.entry(path):
                data = repository.blob(oid)
            if data is not None and blob_id(data) == oid and job.tree.read_ns.get(path, 0) < self.since_ns:
                job.tree.pin(path, data)
                rewound.add(path)
        return frozenset(rewound)

    def rewind_all(self, job: "Job") -> bool:
        """Whether the job's tree now gives every saved file as it was judged."""
        return not any(map(job.tree.is_file, self.paths - self.rewind(job)))
