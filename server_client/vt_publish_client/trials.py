"""Trying a version's wiring in a kernel, before it is stored. No module runs."""

from __future__ import annotations

from dataclasses import replace

from vt_publish.exploration.carrying import Objection
from vt_publish.exploration.outlines import defaults
from vt_publish.sources.files import Source, source_at
from vt_publish.sources.flows import flow_steps, workflow_names
from vt_publish.workflows.jobs import Batch, Job
from vt_publish.workflows.versions import Version
from vt_publish_client.build import Build


def objector(build: Build) -> Objection:
    """It finds no fault with plain code, which has no wiring."""
    known: dict[str, str | None] = {}

    def objection(version: Version) -> str | None:
        if version.id not in known:
            source = replace(source_at(version), path=build.settings.project / version.workflow)
            flows = [""] if version.pipeline is not None else _self_sufficient(source)
            trees = [flow_steps(source, flow, {}, build.settings)[:-1] for flow in flows]
            jobs = tuple(
                Job(
                    targets=(steps[-1].key,),
                    state=steps[-1].key,
                    hidden=True,
                    scratch=True,
                    pinned=version.files,
                )
                for steps in trees
            )
            steps = {step.key: step for tree in trees for step in tree}
            batch = Batch(
                build=build.id, caller=build.caller(), steps=steps, jobs=jobs, archive_limit=0
            )
            failures = filter(None, build.send(batch) if jobs else ())
            known[version.id] = next((item["error"]["message"] for item in failures), None)
        return known[version.id]

    return objection


def _self_sufficient(source: Source) -> list[str]:
    """The workflows that can be wired without being given parameters."""
    return [
        name
        for name, function in workflow_names(source).items()
        if len(defaults(function)) == len(function.args.args + function.args.kwonlyargs)
    ]
