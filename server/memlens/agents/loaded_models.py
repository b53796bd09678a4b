"""Using a model that another program, such as an editor, keeps loaded. None is ever loaded here."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from memlens.agents.checking import Preparing, refuse_downloads
from memlens.analysis.projects import Projects
from memlens.base.errors import MemlensError
from memlens.base.extras import has_extra
from memlens.inference.address import may_have_host


def may_be_loaded() -> bool:
    return may_have_host() and has_extra("model")


@contextmanager
def borrowing() -> Iterator[Preparing]:
    """Give a way to add the models to projects. It raises MemlensError if they are not loaded."""
    from memlens.analysis.profiles import open_models  # slow to import
    from memlens.inference.client import LocalHost

    def with_models(projects: Projects) -> Projects:
        if not projects.wants_models:
            raise MemlensError("The settings ask for no model.")
        host = stack.enter_context(closing(LocalHost(projects.settings.threads, is_guest=True)))
        return projects.with_models(open_models(projects.settings, host, refuse_downloads))

    with ExitStack() as stack:
        yield with_models
