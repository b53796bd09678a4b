"""The projects that a front end was given, each with its own analysis."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memlens.analysis.analysis import Analysis
from memlens.analysis.environment import Environment
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.workspace import Workspace, home_of, scope_for
from memlens.base.errors import MemlensError
from memlens.base.extras import has_extra, install_command, require_extra
from memlens.config.settings import NO_MODEL, Settings, project_file
from memlens.detectors.declared.detector import DeclaredDetector
from memlens.detectors.licensing import Licensing
from memlens.detectors.protocol import Resources
from memlens.index.searcher import Searcher
from memlens.licences.filenames import is_licence_file
from memlens.source.changes import Change, Rules
from memlens.source.discovery import repository_root
from memlens.source.vendoring import vendored
from memlens.syntax.outline import Document, Outline

if TYPE_CHECKING:
    from memlens.analysis.models import Models
    from memlens.inference.tracer import Tracer

# Each project chooses these. One run has one model, so the first project chooses all the others.
_PROJECT_SETTINGS = ("licences", "include", "exclude", "vendored", "index", "own_sources")
# A project inside another keeps the outer one's choice of these, unless it makes its own.
_INHERITED_SETTINGS = ("licences", "index", "own_sources")
_log = logging.getLogger("memlens")


class Projects:
    """A project is a path that was given, or a folder below one that has its own settings file.

    They are cheap to make. To follow new settings or models, a front end makes them again from the
    same environment.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        environment: Environment,
        change: Change | None = None,
        tracer: "Tracer | None" = None,
        rules: Rules | None = None,
    ) -> None:
        self.paths, self.environment, self.change = paths, environment, change
        self.errors: list[str] = []  # about indexes and settings, where `on_error` goes on
        self._rules = change.rules if change else rules
        homes = [home_of(paths, change)] if change or not paths else paths
        self._homes = [_folder_of(home.resolve() if change else home) for home in homes]
        self._folders = tuple(map(_project_folder, paths))
        self.settings = environment.settings_of(self._homes[0])
        self.models = self._models(tracer) if tracer else None
        self._by_root: dict[Path | None, Analysis] = {}
        self._by_folder: dict[Path, Analysis] = {}
        self.first, *_ = [self._in_folder(home) for home in self._homes]

    @property
    def analyses(self) -> list[Analysis]:
        """Those that have been asked for so far."""
        return list(self._by_root.values())

    def of(self, path: Path | None) -> Analysis:
        """Give the analysis that judges a file. The first judges what lies in no project."""
        return self._in_folder(Path(os.path.abspath(path)).parent) if path else self.first

    def policies(self) -> Iterator[tuple[Path, Settings, str | None]]:
        """Give a folder of each project, with the settings and the own licence that judge it."""
        folders: dict[Analysis, Path] = {}
        for folder, analysis in self._by_folder.items():
            folders.setdefault(analysis, folder)
        given = (_folder_of(path) for path in self.paths if os.path.isdir(path))
        for folder in dict.fromkeys([*folders.values(), *given]):
            settings = self._in_folder(folder).settings
            licensing = Licensing(self._resources(settings, None))
            yield folder, settings, licensing.own_licence(Document(folder / "_", Outline("")))

    def with_models(self, tracer: "Tracer") -> "Projects":
        return Projects(self.paths, self.environment, self.change, tracer, self._rules)

    def workspace(
        self, *, unchanged: bool = False, is_wary: bool = False, content: bytes | None = None
    ) -> Workspace:
        """Give their files, each by its own project's patterns."""
        return Workspace(
            self.paths,
            self.settings,
            self.change,
            scope_of=lambda folder: self._in_folder(Path(os.path.abspath(folder))).scope,
            unchanged=unchanged,
            is_wary=is_wary,
            content=content,
        )

    @property
    def wants_models(self) -> bool:
        """Whether to open models. Without the extra, `auto` means none, and a name is an error."""
        if self.settings.model == NO_MODEL:
            return False
        if self.settings.secrets or self.environment.regenerates:
            require_extra("model", "Trying secrets, or writing code back,")
        return self.settings.model != "auto" or has_extra("model")

    @property
    def missing_model(self) -> str:
        """Say what a model would add, if only the lack of its extra keeps it out."""
        if self.settings.model != "auto" or has_extra("model"):
            return ""
        return (
            "A model would also show code that it has memorized, which no index has. "
            f"To add one: {install_command('model')}"
        )

    def require_a_way_to_fail(self) -> None:
        """Refuse a gate that would pass any code."""
        for analysis in self.analyses:
            if analysis.settings.index and not analysis.searcher:
                index = analysis.settings.index
                raise MemlensError(f"--fail-on would pass any copy: {index} has no sources.")
        # Comments alone cannot show that code is no copy.
        seeks_copies = any(d.name != DeclaredDetector.name for d in self.first.quick_detectors)
        if not (seeks_copies or self.models):
            advice = f"{NO_INDEX} {self.missing_model}".strip()
            raise MemlensError(f"--fail-on would pass any code. {advice}")
        test = self.models.test if self.models else None
        needs_no_calibration = self.environment.regenerates or self.settings.secrets or seeks_copies
        if test and not (test.stored or needs_no_calibration):
            raise MemlensError(f"--fail-on would pass any code. {test.uncalibrated_notice}")

    def _models(self, tracer: "Tracer") -> "Models":
        from memlens.analysis.models import Models  # slow to import

        environment = self.environment
        resources = Resources(
            self.settings,
            environment.consent,
            tracer,
            environment.regenerates,
            reads_little=environment.reads_little or self.change is not None,
            results=environment.model_results,
        )
        return Models(resources)

    def _in_folder(self, folder: Path) -> Analysis:
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def _find(self, folder: Path) -> Analysis:
        is_given = folder in self._homes
        if not (is_given or any(home in folder.parents for home in self._homes)):
            return self.first
        file = project_file(folder, self._rules.locate if self._rules else Path)
        if is_given:
            return self._analysis(file.parent if file else repository_root(folder), folder, None)
        outer = self._in_folder(folder.parent)
        # Other people's code does not choose how it is judged.
        if file and file.parent == folder and not self._is_vendored(folder):
            return self._analysis(folder, folder, outer)
        return outer

    def _is_vendored(self, folder: Path) -> bool:
        inside = (folder.relative_to(home) for home in self._homes if home in folder.parents)
        return any(vendored(f"{path.as_posix()}/_.c") for path in inside)

    def _analysis(self, root: Path | None, folder: Path, outer: Analysis | None) -> Analysis:
        if root not in self._by_root:
            try:
                settings = self._settings_of(folder, outer)
                self._by_root[root] = self._made(
                    root, settings, self.environment.searcher(settings)
                )
            except MemlensError as error:  # a broken index or policy does not stop the models
                self.environment.on_error(error)
                self.errors.append(str(error))
                self._by_root[root] = self._made(root, self.settings, None)
        return self._by_root[root]

    def _made(self, root: Path | None, settings: Settings, searcher: Searcher | None) -> Analysis:
        scope = scope_for(settings, root, self.paths, self.change)
        return Analysis(self._resources(settings, searcher), scope, self.environment, self.models)

    def _resources(self, settings: Settings, searcher: Searcher | None) -> Resources:
        environment = self.environment
        return Resources(
            settings,
            environment.consent,
            searcher=searcher,
            folders=self._folders,
            top_folder=self._rules.top_folder if self._rules else None,
            results=environment.results,
        )

    def _settings_of(self, folder: Path, outer: Analysis | None) -> Settings:
        if folder == self._homes[0]:
            return self.settings
        stated, default = self.environment.settings_of(folder), Settings()
        chosen = {name: getattr(stated, name) for name in _PROJECT_SETTINGS}
        # No project goes unsearched for lack of an index of its own.
        for name in _INHERITED_SETTINGS if outer else ("index",):
            if chosen[name] == getattr(default, name):
                chosen[name] = getattr(outer.settings if outer else self.settings, name)
        if stated.model_choice not in (self.settings.model_choice, default.model_choice):
            _log.warning(
                "%s names another model, and one run has only its first project's.", folder
            )
        return replace(self.settings, **chosen)


def _folder_of(path: Path) -> Path:
    return Path(os.path.abspath(path if os.path.isdir(path) else path.parent))


def _project_folder(path: Path) -> Path:
    """Give the folder that stands for a path's project, where no repository or manifest does.

    For a file it is the outermost with a licence file, up to the current one. So a command on one
    place judges it as the audit of its folder did.
    """
    folder, here = _folder_of(path), Path.cwd()
    if os.path.isdir(path):
        return folder
    around = [place for place in (folder, *folder.parents) if place.is_relative_to(here)]
    licensed = (p for p in around[::-1] if any(is_licence_file(f.name) for f in p.glob("*")))
    return next(licensed, folder)
