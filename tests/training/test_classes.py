import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from tests.harness import codes, ok, path_of
from tests.sales import named, numbers
from tests.training.test_solvers import reference, statistics_of

pytestmark = pytest.mark.slow


def graded(labels, seed=0):
    """`numbers`, with a noisy price cut into classes."""
    table, x = numbers(count=400, noise=4, seed=seed)
    cuts = np.quantile(table["price"], np.linspace(0, 1, len(labels) + 1)[1:-1])
    return table | {"price": np.array(labels)[np.digitize(table["price"], cuts)]}, x


@pytest.mark.parametrize("how", [{}, {"optimizer": "sgd"}], ids=["direct", "descent"])
def test_two_classes_agree_with_statsmodels(local, how):
    table, x = graded([0, 1])
    job = local.train(table, kind="logistic", **how)
    fit = sm.Logit(table["price"], sm.add_constant(x)).fit(disp=False)
    assert statistics_of(local, job)[:, :3] == approx(reference(fit)[:, :3], rel=1e-4)
    assert (job["loss"], job["loss_name"]) == (approx(-fit.llf / 400), "cross_entropy")


def test_softmax_agrees_with_scikit_learn(local):
    table, x = graded(["low", "middle", "top"])
    softmax = LogisticRegression(alpha=2 * 0.01 * 400, tol=1e-10).fit(x / x.std(axis=0), table["price"])
    job = local.train(table, kind="logistic", l2=0.01)
    [prediction] = local.predict(job, [dict(zip(table, x[0], strict=False))])
    expected = dict(zip(softmax.classes_, softmax.predict_proba(x[:1] / x.std(axis=0))[0], strict=True))
    assert (prediction["value"], prediction["probabilities"]) == (
        max(expected, key=expected.get),
        approx(expected, abs=1e-6),
    )
    assert local.weights(job)["top:x1"] == approx(softmax.coef_[2, 1] / x[:, 1].std(), rel=1e-4)


def test_l1_agrees_with_scikit_learn(local):
    table, x = graded(["no", "yes"])
    table["x2"] = x[:, 2] = np.random.default_rng(1).normal(size=400)
    lasso = LogisticRegression(alpha=0.08 * 400, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
    lasso.fit(x / x.std(axis=0), table["price"])
    assert 0 in lasso.coef_
    expected = named(lasso.intercept_[0], lasso.coef_[0] / x.std(axis=0))
    assert local.weights(local.train(table, kind="logistic", l1=0.08)) == approx(expected, rel=1e-4, abs=0)


def test_the_metrics_agree_with_scikit_learn(service):
    job, (table, x) = service.train(graded(["no", "yes"])[0]), graded(["no", "yes"], seed=1)
    predictions = service.predict(job, [dict(zip(table, row, strict=False)) for row in x])
    chances = [each["probabilities"]["yes"] for each in predictions]
    reply = service.http.post(f"{path_of(job)}/evaluate", json={"dataset": service.upload(table)["id"]})
    assert service.version(job)["kind"] == "logistic"
    assert ok(reply)["metrics"] == approx(
        {
            "rows": 400,
            "accuracy": accuracy_score(table["price"], [each["value"] for each in predictions]),
            "log_loss": log_loss(table["price"], chances),
            "auc": roc_auc_score(table["price"], chances),
        }
    )


@pytest.mark.parametrize("how", [{}, {"learning_rate": 50, "epochs": 5_000}], ids=["direct", "descent"])
def test_separable_classes_train_and_say_so(local, how):
    job = local.train({"x": range(40), "price": ["low"] * 20 + ["high"] * 20}, kind="logistic", **how)
    assert [local.price(job, {"x": x}) for x in (-1e6, 19, 20, 1e6)] == ["low", "low", "high", "high"]
    assert codes(job) == ["separable"]
    assert local.version(job)["coefficients"][1]["std_error"] is None


@pytest.mark.parametrize(
    ("labels", "code"),
    [(["same"] * 40, "too_few_classes"), ([f"flat {i // 2}" for i in range(40)], "too_many_classes")],
)
def test_a_target_that_cannot_be_meant_as_classes_is_refused(service, labels, code):
    assert ok(service.request({"x": range(40), "price": labels}), 422)["code"] == code
