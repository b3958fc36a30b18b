"""The names that programs written for vsl-core use."""

import asyncio
import copy
import hashlib
import math
import pickle

import pytest

import vsl
from vsl.catalog import loader
from vsl.conformance import PlainPythonReferenceAdapter, run_conformance_suite

AUTHORITY = vsl.GovernanceAuthority(name="leads", escalation_contact="oncall")
EVIDENCE = vsl.Evidence(root_cause_analysis="cause", specification_update_proposal="fix")


@pytest.mark.parametrize(
    ("gamma", "error", "threshold", "sufficient"),
    [
        (1.15, 0.1, 1.1, True),
        (1.15, 0.2, 1.1, False),
        (1.25, 0.2, 1.1, True),
        (1.1, 0, 1.1, False),
        (math.inf, 0, 1.1, False),
        (5, math.nan, 1.1, False),
        (5, -0.5, 1.1, False),
        (5, 0, math.nan, False),
    ],
)
def test_sufficiency(gamma, error, threshold, sufficient):
    estimate = vsl.GammaEstimate(gamma_hat=gamma, delta_estimation_error=error)
    assert estimate.sufficient(threshold=threshold) is sufficient


def test_the_other_metrics():
    estimate = vsl.GammaEstimate(1.3, 0.25)
    assert (estimate.robust_gamma(), estimate.required_gamma_hat()) == (1.3 * (1 / 1.25), 1.25)
    assert vsl.Delta.from_gamma(gamma=2, energy_gap=3) == vsl.Delta(6)
    ges = vsl.GES.compute(governed_kl_integral=1, ungoverned_kl_integral=4)
    assert [ges.triggers_specification_update(theta) for theta in (0.75, 0.8)] == [False, True]
    eef = vsl.EEF.compute(cost_of_pre_node=1, max_sustainable_cost=2)
    assert eef.zone(gamma_estimate=estimate) is vsl.EEFZone.OPTIMAL
    assert eef.zone(vsl.GammaEstimate(math.nan)) is vsl.EEFZone.INSUFFICIENT
    assert vsl.EEF(2).zone(estimate) is vsl.EEFZone.OVER_GOVERNANCE


def test_assurance_levels():
    levels = [vsl.AssuranceBasis(True, f2).derived_level for f2 in vsl.F2Modification]
    assert levels == ["HIGH", "MEDIUM", "MEDIUM", "LOW"]
    basis = vsl.AssuranceBasis(f1_pre_commitment=False, f2_modification=vsl.F2Modification.FULL)
    assert vsl.Invariant("i", "", bool, basis).assurance_level is vsl.AssuranceLevel.LOW
    assert vsl.AllowedState("s", "", "m").assurance_level is None


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (lambda: vsl.GES.compute(1, 0), "above zero"),
        (lambda: vsl.EEF.compute(1, 0), "above zero"),
        (lambda: vsl.AssuranceBasis(1, vsl.F2Modification.FULL), "True or False"),
        (lambda: vsl.AssuranceBasis(True, "FULL"), "F2Modification"),
        (lambda: vsl.AllowedState("s", "", "m", "one condition"), "not one string"),
        (lambda: vsl.Invariant(" ", "", bool), "blank"),
        (lambda: vsl.Invariant("i", "", True), "callable"),
        (lambda: vsl.Invariant("i", "", bool, tools="refund"), "not one string"),
        (lambda: vsl.Invariant("i", "", bool, tools=["fetch_*"]), "exact names"),
        (lambda: vsl.Invariant("i", "", bool, tools=[]), "never apply"),
        (lambda: vsl.Invariant("i", "", bool, on_violation="stop"), "TerminalState"),
        (lambda: vsl.PreNode("p", "", bool, gamma_threshold=math.nan), "threshold"),
        (lambda: vsl.PreNode("p", "", bool, fallback=vsl.Fallback(max_retries=-1)), "max_retries"),
        (lambda: vsl.PreNode("p", "", bool, fallback=vsl.Fallback(delta_factor=0)), "delta"),
        (lambda: vsl.Evidence("cause", " "), "blank"),
        (lambda: vsl.HumanAuthorisedTransition(AUTHORITY, " ", ("e",)), "blank"),
        (lambda: vsl.HumanAuthorisedTransition(AUTHORITY, "dana", ("e",), 0, "00"), "not the hash"),
        (lambda: vsl.Proofing("false", "x"), "True or False"),
        (lambda: vsl.Binding(vsl.Proofing(False, "x"), "oncall"), "not verified"),
        (lambda: vsl.Specification("s", "1", AUTHORITY).activate(), "no binding"),
        (lambda: vsl.Specification("s", "1", AUTHORITY, activated_at=1.0), "no binding"),
    ],
)
def test_what_makes_no_sense_is_refused(build, why):
    with pytest.raises((ValueError, TypeError), match=why):
        build()


def test_constructs_are_plain_values():
    pre_node = vsl.PreNode("p", "", vsl.GammaEstimate, tools=["a"])
    assert len({pre_node, copy.deepcopy(pre_node), pickle.loads(pickle.dumps(pre_node))}) == 1
    violation = vsl.InvariantViolation(reason="no", identity_key="a", invariant_name="i")
    assert vars(pickle.loads(pickle.dumps(violation))) == vars(violation)


def test_the_registry_keeps_order_and_refuses_a_repeat():
    invariants = (vsl.Invariant("z", "", bool), vsl.Invariant("a", "", bool))
    for invariant in invariants:
        vsl.register_invariant(invariant)
    with pytest.raises(ValueError, match="already"):
        vsl.register_invariant(invariants[0])
    assert vsl.registered_invariants() == invariants


def test_cluster_keys():
    b, a, c = map(vsl.IdentityKey, ("agent-b", "agent-a", "agënt-ç"))
    key = vsl.ClusterKey.from_constituents((b, a))
    grown = vsl.Cluster(name="team", cluster_key=key, constituents=(b, a)).add_constituent(c)
    assert grown.cluster_key == vsl.ClusterKey("cluster-94f80d91c025b989", (b, a, c))
    with pytest.raises(ValueError, match="agënt-ç"):
        vsl.Cluster("team", key, (a, c))


def test_a_re_enabled_instance_keeps_its_identity():
    first = vsl.Instance.new()
    second, transition = vsl.request_re_enablement(
        first, AUTHORITY, authorised_by="dana", evidence=EVIDENCE
    )
    assert (second.identity_key, second.generation) == (first.identity_key, 1)
    assert second.predecessor_instance_id == first.instance_id != second.instance_id
    assert transition.authorisation_evidence_hash == hashlib.sha256(b"cause|fix").hexdigest()


def test_the_catalog():
    assert [len(loader.classes_by_tier(tier)) for tier in "ABCD"] == [15, 18, 8, 4]
    assert loader.get_drift_class("dc-e1").name == "Threshold Assault"
    assert "DC-I10" in loader.get_stabilisation_operator("SO-1").contraindicated_on
    remedies = {code for it in loader.load_drift_classes().values() for code in it.primary_so_codes}
    assert remedies == set(loader.load_stabilisation_operators()) - {"SO-8b"}
    entries = loader.load_legion_patterns().values()
    assert sum(len(legion.heuristics) for entry in entries for legion in entry.legions) == 113
    assert sum(map(len, loader.only_validated_heuristics().values())) == 7
    assert len(loader.validate()) == 3
    with pytest.raises(KeyError):
        loader.get_drift_class("DC-0")


def test_the_reference_adapter_conforms_even_inside_a_loop():
    async def main():
        return run_conformance_suite(PlainPythonReferenceAdapter())

    assert asyncio.run(main()) == []


def failed_checks(flaw):
    class Flawed(PlainPythonReferenceAdapter):
        def compile_invariant(self, invariant):
            gate = super().compile_invariant(invariant)
            return lambda given: flaw(gate, given)

    return {failure.split(":")[0] for failure in run_conformance_suite(Flawed())}


def test_the_suite_catches_flawed_adapters():
    async def allows_failures(gate, given):
        try:
            await gate(given)
        except vsl.InvariantViolation:
            raise
        except vsl.AutomationDeniedException:
            pass

    async def asks_twice(gate, given):
        await gate(given)
        await gate(given)

    async def allows_when_cancelled(gate, given):
        try:
            await gate(given)
        except asyncio.CancelledError:
            return

    allowed = []

    async def remembers_allows(gate, given):
        if given not in allowed:
            await gate(given)
            allowed.append(given)

    assert failed_checks(remembers_allows) == {"each_call_is_judged_afresh"}
    assert failed_checks(allows_failures) >= {"failure_is_denied", "only_a_real_bool_counts"}
    assert "satisfied_invariant_is_allowed" in failed_checks(asks_twice)
    assert failed_checks(allows_when_cancelled) == {"dropped_call_does_nothing"}


def test_a_gate_that_cannot_be_called_stops_the_suite():
    class Broken(PlainPythonReferenceAdapter):
        def compile_pre_node(self, pre_node):
            return None

    with pytest.raises(vsl.ConformanceError, match="compile_pre_node returned None"):
        run_conformance_suite(Broken())
