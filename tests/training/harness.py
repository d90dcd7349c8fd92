"""Runs jobs and prices rows in the tests' own process, with no HTTP and no queue."""

import orjson
from tests.harness import to_csv

from pricefit.errors import PricefitError
from pricefit.jobs.plan import plan
from pricefit.model.data.where import FilteredTable
from pricefit.model.saved import SavedVersion
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.predictions import PredictOptions
from pricefit.serving.pricer import Pricer
from pricefit.settings import Settings
from pricefit.tables.read import read_table
from pricefit.tables.table import Table
from pricefit.training.auto.problems import auto_problems
from pricefit.training.data.groups import with_groups
from pricefit.training.data.profile import profile_table
from pricefit.training.data.shards import ShardPool
from pricefit.training.descent.initializers import initial_weights
from pricefit.training.descent.model import TrainableModel
from pricefit.training.plain import plain_problems
from pricefit.training.train import Assignment, train


class Recorder:
    """A job's `Progress`. It keeps the job's fields, its history, and each training state with the history up to it."""

    def __init__(self, state=None, points=(), keeps_states=False):
        self.state, self.points, self.keeps_states = state, [*points], keeps_states
        self.fields, self.offers = {}, []

    def heartbeat(self):
        pass

    def note(self, **fields):
        self.fields |= fields

    def record(self, points):
        self.points += points

    def offer(self, state):
        if self.keeps_states:
            self.offers.append((state(), [*self.points]))

    def saved(self):
        return self.state

    def start_over(self):
        self.state, self.points = None, []


class InProcess:
    """Its methods give what those of `tests.harness.Service` do."""

    def __init__(self, new_folder):
        self.new_folder = new_folder

    def upload(self, table, **options):
        """`table` is columns by name, or text."""
        if isinstance(table, Table):
            return table
        source = self.new_folder("upload") / "table.csv"
        source.write_text(to_csv(table) if isinstance(table, dict) else table)
        return read_table(source, self.new_folder("table"), ReadOptions(**options), Settings())

    def planned(self, table, target="price", **options):
        table, options = self.upload(table), JobOptions(dataset="", target=target, **options)
        if not options.traits.always_classifies:
            table.read_as_amounts(target)
        table = FilteredTable(table, target, options.where) if options.where else table
        return table, plan(options, table, Settings())

    def problems(self, table, **options):
        table, options = self.planned(table, **options)
        profile = with_groups(profile_table(table, options, ShardPool(lambda: None, None)), options)
        return (
            auto_problems(profile, options, Recorder())
            if options.traits.learns_features
            else plain_problems(profile, options)
        )

    def model(self, table, learning_rate=0.01, **options):
        """The job's final model, ready for its first step."""
        problems = self.problems(table, learning_rate=learning_rate, **options)
        model = TrainableModel(problems.final, [problems.final.parts])
        model.start(initial_weights(problems.final, problems.names, 0), learning_rate)
        return model

    def run(self, table, target="price", progress=None, **options):
        saved, progress = SavedVersion(self.new_folder("job") / "version"), progress or Recorder()
        assignment = Assignment(*self.planned(table, target, **options), saved)
        try:
            version = train(assignment, progress).model_dump(mode="json")
            ending = {"status": "succeeded", "version": version, "warnings": version["warnings"]}
            ending |= {"pricer": Pricer(saved), "saved": saved}
        except PricefitError as error:
            ending = {"status": "failed", "version": None, "code": error.code, "error": str(error), **error.details}
        history = [point.model_dump() for point in progress.points]
        return progress.fields | ending | {"options": progress.fields["options"].model_dump(), "history": history}

    def train(self, table, target="price", **options):
        job = self.run(table, target, **options)
        assert job["status"] == "succeeded", job
        return job

    def history(self, job):
        return job["history"]

    def version(self, job):
        return job["version"]

    def weights(self, job):
        return {each["name"]: each["value"] for each in job["version"]["coefficients"]}

    def predict(self, job, rows, **options):
        return orjson.loads(orjson.dumps(job["pricer"].price(rows, PredictOptions(**options))))

    def price(self, job, row, **options):
        return self.predict(job, [row], **options)[0]["value"]
