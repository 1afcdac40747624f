"""What every registered asset promises."""

import json
import pickle
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import pytest

from lineside import UsageError
from lineside.finding import SEVERITY_INSPECT
from lineside.registry import ASSETS, load_asset
from lineside.workflow.demo import demo_model

KEYS = {
    *("asset", "source", "item", "unit", "site", "time", "method", "simulated", "verdict"),
    *("reason", "warnings", "advice", "label", "confidence", "calibrated", "candidates"),
    *("severity", "evidence", "remaining", "remaining_low", "remaining_high"),
}
SETS = [(name, demo) for name in ASSETS for demo in load_asset(name).demo]


@pytest.fixture(scope="module", params=SETS, ids="-".join)
def run(request, tmp_path_factory):
    name, demo = request.param
    module = import_module(f"lineside.{name.replace('-', '_')}")
    model = demo_model(load_asset(name), demo, tmp_path_factory.mktemp("model"))
    diagnose = partial(module.diagnose, model=model)
    package = SimpleNamespace(simulate=module.simulate, diagnose=diagnose)
    options = load_asset(name).demo[demo]
    manifest = package.simulate(tmp_path_factory.mktemp(name), **options)
    return package, options, manifest, package.diagnose(manifest)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_seed_decides_the_simulated_data(run, tmp_path):
    package, options, manifest, _ = run
    package.simulate(tmp_path / "same", **options)
    package.simulate(tmp_path / "other", **options | {"seed": 99})
    assert contents(tmp_path / "same") == contents(manifest.parent)
    assert contents(tmp_path / "other") != contents(manifest.parent)


def test_simulating_writes_over_nothing(run):
    package, options, manifest, _ = run
    before = contents(manifest.parent)
    with pytest.raises(UsageError, match="--force"):
        package.simulate(manifest.parent, **options | {"seed": 99})
    assert contents(manifest.parent) == before


def test_simulated_data_is_assessed_and_marked(run):
    *_, findings = run
    assert {"fault", "no_fault"} <= {finding.verdict for finding in findings}
    assert all(f.simulated and f.verdict != "cannot_assess" and f.evidence for f in findings)


def test_findings_are_strict_json_without_paths(run):
    _, _, manifest, findings = run
    for finding in findings:
        record = finding.to_dict()
        assert record.keys() >= KEYS
        assert manifest.parent.name not in json.dumps(record, allow_nan=False)
        assert finding.method != "default"
        assert finding.without_bulk().to_dict() == record


def test_candidates_and_severity_agree_with_the_verdict(run):
    for finding in run[-1]:
        probabilities = [candidate.probability for candidate in finding.candidates]
        assert probabilities == sorted(probabilities, reverse=True)
        assert not probabilities or sum(probabilities) == pytest.approx(1)
        assert 0 <= finding.severity <= 1
        if finding.verdict in ("fault", "no_fault"):
            assert finding.candidates or finding.asset == "relay-life"
            assert finding.candidates[:1] in ((), ((finding.label, finding.confidence),))
            assert (finding.severity >= SEVERITY_INSPECT) == (finding.verdict == "fault")


def test_findings_are_small_and_cross_processes(run):
    for finding in run[-1]:
        sent = pickle.dumps(finding)
        assert len(sent) < 1_000_000
        assert pickle.loads(sent).to_dict() == finding.to_dict()


def test_a_folder_on_one_core_gives_its_manifests_findings(run):
    package, _, manifest, findings = run

    def by_name(findings):
        return {(finding.source, finding.item): finding.to_dict() for finding in findings}

    assert by_name(package.diagnose(manifest.parent, jobs=1)) == by_name(findings)


def test_a_bad_file_gets_a_finding_and_stops_nothing(run, tmp_path):
    package, _, manifest, findings = run
    first, *rest = package.diagnose([tmp_path / "lost.wav", manifest])
    assert (first.source, first.verdict, first.reason) == ("lost.wav", "cannot_assess", "not_found")
    assert [finding.verdict for finding in rest] == [finding.verdict for finding in findings]


def test_an_unknown_option_is_an_error(run):
    package, _, manifest, _ = run
    with pytest.raises(UsageError, match="no option 'colour'"):
        package.diagnose(manifest, colour="red")


@pytest.mark.parametrize("name", ASSETS)
@pytest.mark.parametrize("verb", ["diagnose", "simulate"])
def test_every_option_is_a_flag_with_help(command, name, verb):
    asset = load_asset(name)
    declared = asset.options if verb == "diagnose" else asset.simulate_options
    shown = command(name, verb, "--help").out
    for option, field in declared.model_fields.items():
        assert field.description
        assert f"--{option.replace('_', '-')} " in shown
