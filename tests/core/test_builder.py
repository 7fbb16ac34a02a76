import sys
from types import SimpleNamespace

import pytest

from jammi_cookbook import contracts, recipes
from jammi_cookbook.cli import main


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Two recipes, the first listed of which needs the second's result."""
    monkeypatch.setenv("JAMMI_COOKBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("JAMMI_COOKBOOK_HOME", str(tmp_path / "home"))
    state = SimpleNamespace(seed=1, steps=[], interrupt=False)

    def base(run):
        def slow():
            state.steps.append("base")
            return run.seed("draw", state.seed)

        return {"toy.base": {"value": run.step("slow", slow)}}

    def double(run):
        def slow():
            state.steps.append("double")
            return 2 * run.artifact("toy.base")["value"]

        value = run.step("slow", slow)
        if state.interrupt:
            raise KeyboardInterrupt
        return {"toy.double": {"value": value}}

    module = SimpleNamespace(base=base, double=double)
    monkeypatch.setitem(sys.modules, "jammi_cookbook.recipes.toy", module)
    real = dict(contracts.CATALOGUE)
    contracts.CATALOGUE.clear()
    for name in ("double", "base"):
        artifact = contracts.Artifact(f"toy.{name}", "A number.", f"toy:{name}", keys=["value"])
        contracts.CATALOGUE[artifact.name] = artifact
    yield state
    contracts.CATALOGUE.clear()
    contracts.CATALOGUE.update(real)


def values():
    return [contracts.load_artifact(f"toy.{name}")["value"] for name in ("base", "double")]


def test_inputs_are_built_first_and_recorded(toy):
    recipes.rebuild()
    assert values() == [1, 2]
    assert contracts.provenance("toy.base")["seeds"] == {"draw": 1}
    assert list(contracts.provenance("toy.double")["inputs"]) == ["toy.base"]


def test_an_interrupted_run_changes_nothing_and_then_resumes(toy):
    recipes.rebuild()
    toy.seed, toy.interrupt, toy.steps = 5, True, []
    assert main(["cache"]) == 130
    assert values() == [1, 2]
    toy.interrupt = False
    recipes.rebuild()
    assert values() == [5, 10]
    assert sorted(toy.steps) == ["base", "double"]
    assert contracts.provenance("toy.base")["seeds"] == {"draw": 5}
    assert len(list(contracts.cache_dir().iterdir())) == 3
    contracts.verify_cache()


def test_a_checkpoint_is_dropped_when_its_input_has_changed(toy):
    recipes.rebuild()
    toy.interrupt = True
    assert main(["cache", "toy.double"]) == 130
    toy.seed, toy.interrupt = 7, False
    recipes.rebuild(["toy.base"])
    assert values() == [7, 2]
    recipes.rebuild(["toy.double"])
    assert values() == [7, 14]


def test_a_named_rebuild_keeps_artifacts_that_it_does_not_know(toy):
    recipes.rebuild()
    double = contracts.CATALOGUE.pop("toy.double")
    recipes.rebuild(["toy.base"])
    contracts.CATALOGUE["toy.double"] = double
    assert values() == [1, 2]


def test_an_unknown_name_is_bad_input(toy, capsys):
    assert main(["cache", "toy.bass"]) == 2
    assert "Did you mean toy.base" in capsys.readouterr().err
