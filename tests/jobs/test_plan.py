"""A job that is refused for its options is accepted once its remedy is applied."""

import pytest
from tests.harness import to_csv
from tests.sales import dated_homes

from pricefit.errors import InvalidError
from pricefit.jobs.memory_estimate import require_room
from pricefit.jobs.plan import plan
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.read import read_table


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    settings = Settings(max_epochs=5_000_000, memory_bytes=50_000, trainers=1)
    (source := tmp_path_factory.mktemp("upload") / "sales.csv").write_text(to_csv(dated_homes()))
    table = read_table(source, tmp_path_factory.mktemp("table"), ReadOptions(), settings)

    def check(sent, memory_too=False):
        options = plan(JobOptions(dataset="", **{"target": "price"} | sent), table, settings)
        if memory_too:
            require_room(options, sent, table, settings)

    return check


@pytest.mark.parametrize(
    "sent",
    [
        {"epochs": 5_000_001},
        {"epochs": 2_500_000, "report_every": 1},
        {"optimizer": "direct", "kind": "mlp"},
        {"optimizer": "direct", "epochs": 10},
        {"hidden_layers": [8]},
        {"kind": "mlp", "initial_weights": "zeros"},
        {"kind": "mlp", "intercept": False},
        {"restarts": 2, "initial_weights": "zeros"},
        {"intercept": False, "initial_weights": {"(intercept)": 1}},
        {"validation": 0, "split_by": "sold"},
        {"validation": 0, "patience": 3},
    ],
    ids=str,
)
def test_the_remedy_resolves_conflicting_options(check, sent):
    with pytest.raises(InvalidError) as refused:
        check(sent)
    assert refused.value.code == "conflicting_options"
    check(sent | refused.value.details["remedy"]["options"])


def test_a_network_that_is_too_large_for_memory_is_offered_a_line_that_fits(check):
    with pytest.raises(InvalidError) as refused:
        check({"kind": "mlp"}, memory_too=True)
    assert refused.value.code == "out_of_memory"
    check(refused.value.details["remedy"]["options"], memory_too=True)


@pytest.mark.parametrize("sent", [{"hidden_layers": [512]}, {"target": "town"}], ids=str)
def test_no_line_is_offered_where_it_would_be_refused(check, sent):
    with pytest.raises(InvalidError) as refused:
        check({"kind": "mlp"} | sent, memory_too=True)
    assert (refused.value.code, refused.value.details) == ("out_of_memory", {})
