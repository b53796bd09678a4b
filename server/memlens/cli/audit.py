"""`memlens audit`"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from memlens.analysis import auditing
from memlens.analysis.audit import Audit
from memlens.analysis.exemptions import Exemption, added_by, relicensings, renamings
from memlens.analysis.extended_settings import extended_changes
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.workspace import Workspace
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.cli.examining import opened, with_models
from memlens.cli.terminal import console, deliver, showing_progress, tell
from memlens.config.settings import NO_MODEL
from memlens.findings import baseline
from memlens.findings.provenance import Provenance
from memlens.findings.rules import SIMILAR
from memlens.report.as_text import exemption_lines, finding_lines, headlines, summary_lines
from memlens.source.changes import Change, open_change
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.syntax.ignores import is_a_reason

_STDIN = Path("-")
_FIRST_COPIES = 20
_PATH = click.Path(exists=True, readable=False, allow_dash=True, path_type=Path)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=_PATH)
@options.report_options("text", "json", "sarif", "html", "spdx", "cyclonedx", "notices")
@options.fail_option
@click.option("--diff", metavar="REV", help="Examine only what changed since this revision.")
@click.option("--staged", is_flag=True, help="Examine only what is staged for the next commit.")
@click.option(
    "--stdin-filename",
    type=options.OUTPUT,
    metavar="NAME",
    help="With - as the PATH, the file that standard input stands for.",
)
@click.option(
    "--unchanged", is_flag=True, help="With --diff, also audit the named files that did not change."
)
@click.option(
    "--no-self-approval",
    is_flag=True,
    help="With --diff, fail a change that accepts findings or alters settings.",
)
@click.option(
    "--baseline",
    type=options.OUTPUT,
    help=f"Take accepted findings from here.  [default: each {baseline.FILENAME} above a file]",
)
@click.option("--update-baseline", is_flag=True, help="Accept every finding of this run.")
@click.option("--reason", metavar="TEXT", help="Why --update-baseline accepts them.")
@click.option(
    "--include",
    multiple=True,
    metavar="PATTERN",
    help="Audit only files that match. May be repeated.",
)
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Skip what matches. May be repeated."
)
@click.option("--vendored", is_flag=True, default=None, help="Also audit installed packages.")
@click.option(
    "--similar",
    is_flag=True,
    default=None,
    help="Also list, as notes, the matches that convention could explain. They fail no gate.",
)
@click.option(
    "--regenerate",
    is_flag=True,
    help="Also have the model write each function back. Slow. --execute and --judge imply it.",
)
@click.option(
    "--full-scores",
    is_flag=True,
    default=None,
    help="Score long units to their end, even after an ordinary opening. Slower.",
)
@options.restore_option
@options.secrets_option
@options.regeneration_options
@options.index_option
@options.against_option
@options.method_option
@options.fpr_option
@options.model_options
@options.ray_option
@options.cache_option
def audit(
    paths: tuple[Path, ...], form: str, output: Path | None, fail_on: str, **flags: Any
) -> None:
    """Find copies of indexed sources, and code that a model may have memorized.

    PATH is a file or a folder, and defaults to the current folder. What git ignores is left out.
    A PATH of - reads standard input. An interrupted audit lists what it has found, and resumes
    from the cache.
    """
    if flags["reason"] and not flags["update_baseline"]:
        raise click.UsageError("--reason goes with --update-baseline.")
    revision = flags["diff"] if flags["diff"] is not None or not flags["staged"] else "HEAD"
    if revision is None and (flags["unchanged"] or flags["no_self_approval"]):
        raise click.UsageError("--unchanged and --no-self-approval go with --diff or --staged.")
    if flags["no_self_approval"] and fail_on == "never":
        raise click.UsageError("--no-self-approval goes with --fail-on.")
    content = _standard_input(paths, flags["stdin_filename"], revision)
    paths = (paths or (Path(),)) if content is None else (flags["stdin_filename"],)
    with ExitStack() as stack:
        change = None
        if revision is not None:
            change = stack.enter_context(open_change(paths[0], revision, staged=flags["staged"]))
        _run(paths, change, content, form, output, fail_on, flags)


def _run(
    paths: tuple[Path, ...],
    change: Change | None,
    content: bytes | None,
    form: str,
    output: Path | None,
    fail_on: str,
    flags: dict[str, Any],
) -> None:
    named, is_wary = flags["baseline"], flags["no_self_approval"]
    options.require_outputs([*paths, *([named] if named else [])], output)
    options.require_writable(named if flags["update_baseline"] else None)
    locate = change.later if change else Path
    baselines = baseline.Baselines(named, may_be_new=flags["update_baseline"], locate=locate)
    with ExitStack() as stack:
        projects = without_models = stack.enter_context(opened(paths, flags, change, baselines))
        projects.environment.reads_little = content is not None
        needs_a_model = projects.environment.regenerates or flags["secrets"]
        if projects.settings.model == NO_MODEL and needs_a_model:
            raise click.UsageError("--regenerate, --execute, --judge and --secrets need a model.")
        progress, failure = None, None
        try:
            if projects.wants_models:
                projects, progress = stack.enter_context(with_models(projects, flags))
        except MemlensError as error:  # which does not stop the search for copies
            if not projects.first.searcher:
                raise
            failure = error
        progress = progress or stack.enter_context(showing_progress())
        # With neither, a gate cannot pass. But a comment may yet fail it, and say more.
        has_only_comments = not (projects.first.searcher or projects.models)
        if fail_on != "never" and not has_only_comments:
            projects.require_a_way_to_fail()
        workspace = projects.workspace(
            unchanged=flags["unchanged"], is_wary=is_wary, content=content
        )
        if projects.models and projects.first.searcher:
            projects.models.tracer.before_loading = lambda: _list_copies(without_models, workspace)
        try:
            result = auditing.audit(projects, workspace, progress)
        except auditing.Unfinished as unfinished:
            _show_unfinished(replace(unfinished.audit, flags=options.typed(flags)))
            raise
        if flags["update_baseline"]:
            result = _accept(result, paths, named, flags["reason"] or "")
        if flags["update_baseline"] and change and not change.staged:
            change = stack.enter_context(
                open_change(paths[0], change.revision)
            )  # with that baseline
        result = replace(
            result,
            flags=options.typed(flags),
            content=content,
            fail_on=fail_on,
            exemptions=_exemptions(change, result, projects, named) if change else [],
            refuses_exemptions=is_wary,
        )
        is_denied = any(finding.is_denied_copy for finding in result.findings)
        if result.gate and has_only_comments and not (is_denied or (is_wary and result.exemptions)):
            projects.require_a_way_to_fail()
        report = _render(result, form, projects, progress)
    _show(result, report, output)
    if failure:
        raise MemlensError(f"Only copies were looked for. {failure}")
    if result.gate and result.is_void:
        raise MemlensError(f"{result.gate.message} {result.coverage.sentence}")
    if result.gate and result.gate.failed:
        sys.exit(1)


def _exemptions(
    change: Change, result: Audit, projects: Projects, named: Path | None
) -> list[Exemption]:
    exemptions = added_by(change, named)
    exemptions += [one for one in extended_changes(change) if one not in exemptions]
    if result.searched and result.searched.own_sources:
        exemptions += renamings(change)
    has_no_list = any(analysis.settings.licences.allow is None for analysis in projects.analyses)
    has_copies = any(verdict.evidence_of(Provenance) for verdict in result.verdicts)
    return [*exemptions, *relicensings(change, judges_copies=has_no_list and has_copies)]


def _list_copies(without_models: Projects, workspace: Workspace) -> None:
    """List the index's findings while the user waits for the models. A warm audit loads none."""
    findings = auditing.audit(without_models, workspace).findings
    for finding in findings[:_FIRST_COPIES]:
        tell(f"Found so far: {finding.place}: {finding.words.brief}")
    if (more := len(findings) - _FIRST_COPIES) > 0:
        tell(f"Found so far: {more:,} more.")


def _show_unfinished(result: Audit) -> None:
    """Use standard error, so that no program takes a part for a report."""
    for line in finding_lines(result):
        tell(line.plain)
    tell(f"{result.headline} {result.coverage.sentence}")
    tell("This is only a part. Run the same command again to go on from the cache.")


def _standard_input(
    paths: tuple[Path, ...], name: Path | None, revision: str | None
) -> bytes | None:
    if _STDIN not in paths and not name:
        return None
    if paths != (_STDIN,) or not name or revision is not None:
        raise click.UsageError(
            "Standard input is audited alone: memlens audit - --stdin-filename NAME"
        )
    return sys.stdin.buffer.read(MAX_SEARCHED_BYTES + 1)  # enough to refuse what is too large


def _accept(result: Audit, paths: tuple[Path, ...], named: Path | None, reason: str) -> Audit:
    folders = [path for path in (Path(), *paths) if path.is_dir()]
    findings = [finding for finding in result.findings if finding.code != SIMILAR]
    if not is_a_reason(reason):
        if any(finding.is_denied_copy for finding in findings):
            raise MemlensError(
                "Nothing was accepted: a copy whose licence is not allowed needs a --reason."
            )
        reason = "Accepted in bulk"
    written = baseline.accept(findings, reason, folders, named)
    places = " and ".join(map(str, written))
    tell(f"Findings accepted: {len(findings):,}{f', in {places}' if places else ''}.")
    if result.change and result.change.staged:
        tell("They stay open until the baseline is staged.")
        return result
    return result.accepting(baseline.Baselines(named))


def _render(result: Audit, form: str, projects: Projects, progress: Progress) -> str | list[Text]:
    """Each format's module is imported only if it is asked for."""
    if form == "html":
        from memlens.report.as_html import render_html

        return render_html(result, projects, progress)
    if form != "text":
        report: str = getattr(import_module(f"memlens.report.as_{form}"), f"render_{form}")(result)
        return report
    findings = [*finding_lines(result), *exemption_lines(result)]
    return [*findings, *([Text()] if findings else [])]


def _show(result: Audit, report: str | list[Text], output: Path | None) -> None:
    if isinstance(report, str):
        deliver(report, output)
    elif output:
        deliver("".join(f"{line.plain}\n" for line in (*report, *summary_lines(result))), output)
    else:
        terminal = console()
        for line in report:
            terminal.print(line, soft_wrap=True)  # a wrapped path is no longer a link
        for line in summary_lines(result):
            terminal.print(line, soft_wrap=line.no_wrap)
        return
    if result.missing_model:
        tell(result.blind_spots)
    if not result.searched:
        tell(NO_INDEX)
    elif result.searched.outdated_notice:
        tell(result.searched.outdated_notice)
    # A pipeline's log should say what happened, wherever the report went.
    if output or result.gate:
        for line in exemption_lines(result):
            tell(line.plain)
        tell(" ".join([*headlines(result), *([f"The report is in {output}."] if output else [])]))
