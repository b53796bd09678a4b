"""Some models on some data sets, from the tasks to the measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from memlens.analysis.profiles import choose_model
from memlens.base.progress import Progress
from memlens.config.settings import Settings
from memlens.detectors.regeneration.execution.differential import LANGUAGES
from memlens.detectors.regeneration.execution.sandboxes import sandbox_for
from memlens.inference import prose
from memlens.inference.messages import Backend
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Consent, Model, ModelSet, resolve_model
from memlens.studies.sensitivity.measures import Plan, Series, measure
from memlens.studies.sensitivity.paraphrases import ProseModels, paraphrase_ladder
from memlens.studies.sensitivity.regions import find_regions
from memlens.studies.sensitivity.tasks import Task
from memlens.studies.sensitivity.variants import Ladder, renaming_ladder
from memlens.syntax.snippets import guess_language


@dataclass(frozen=True)
class Study:
    settings: Settings
    backend: Backend
    consent: Consent
    progress: Progress
    plan: Plan
    paraphraser: str
    embedder: str
    use_cache: bool
    on_notice: Callable[[str], object]

    def run(self, names: Sequence[str], data: Mapping[str, Sequence[Task]]) -> list[Series]:
        chosen = [self._resolve(choose_model(n, self.settings, self.backend)) for n in names]
        models = list({model.identity: model for model in chosen}.values())
        prose_models = self._prose_models()
        ladders = {name: self._ladders(tasks, prose_models) for name, tasks in data.items()}
        languages = {one.task.language for each in ladders.values() for one in each}
        for language in filter(None, languages) if self.plan.execute else ():
            if language.name in LANGUAGES:
                sandbox_for(language.name)  # a refusal comes now, and not after the slow part
        are_distinct = len({model.title for model in models}) == len(models)
        series = []
        for model in models:
            tracer, label = self._tracer(model), model.title if are_distinct else model.name
            for name, each in ladders.items():
                title = f"{label} on {name}" if len(data) > 1 else label
                items = measure(each, model, tracer, self.plan, _titled(self.progress, title))
                series.append(Series(title, model, name, items))
        return series

    def _ladders(self, tasks: Sequence[Task], models: ProseModels) -> list[Ladder]:
        ladders = []
        for done, task in enumerate(tasks):
            self.progress("Perturbing the tasks", done / len(tasks))
            regions = find_regions(task)
            language = regions[-1].snippet.language if regions else guess_language(task.reference)
            task = replace(task, language=task.language or language)
            if regions and not task.paraphrases:
                ladders.append(renaming_ladder(task, regions, self.plan.seed))
            else:
                ladders.append(paraphrase_ladder(task, regions, models))
        return ladders

    def _prose_models(self) -> ProseModels:
        """Neither is downloaded until a task needs it."""

        @cache
        def loaded(name: str) -> tuple[Tracer, Model]:
            model = self._resolve(name)
            return self._tracer(model), model

        return ProseModels(
            lambda text, count: prose.reword(
                *loaded(self.paraphraser), text, count, self.plan.seed
            ),
            lambda text, others: prose.distances(*loaded(self.embedder), text, others),
        )

    def _resolve(self, name: str) -> Model:
        return resolve_model(name, self.consent, self.progress)

    def _tracer(self, model: Model) -> Tracer:
        tracer = Tracer(ModelSet(model, ()), self.backend, self.settings, cache=self.use_cache)
        tracer.on_notice = self.on_notice
        return tracer


def _titled(progress: Progress, title: str) -> Progress:
    return lambda activity, share: progress(f"{activity} ({title})", share)
