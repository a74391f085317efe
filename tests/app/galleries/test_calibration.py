from bisect import bisect

from nasion.core.matching.model import load_model
from tests.app.scans import A, Gallery, refusal, relative


def test_max_fmr_sets_the_threshold_and_null_leaves_the_eers(server):
    gallery = Gallery(server, max_fmr=None)
    gallery.enrol("a", A)
    loose = gallery.verify("a", A)
    assert (loose["threshold"], loose["threshold_rule"]) == (load_model("fusion").calibration.eer_threshold, "eer")
    gallery.patch(max_fmr=1e-9)
    strict, shown = gallery.verify("a", A), gallery.get("/calibration")
    assert (strict["threshold_rule"], strict["extrapolated"]) == ("max_fmr", True)
    assert shown["threshold"] == strict["threshold"] > loose["threshold"]
    assert shown["source"] == "model"


def test_a_site_of_look_alikes_raises_its_threshold_and_can_calibrate(server):
    gallery, admin = Gallery(server, learn_site=False), server.admin
    shipped = gallery.get("/calibration")
    too_early = admin.post(gallery.path + "/calibration")
    assert refusal(too_early) == (422, "invalid_request")
    assert "at least 20 subjects" in too_early.json()["detail"]
    for person in range(22):
        for sample in range(2 if person < 12 else 1):
            gallery.enrol(f"subject-{person}", relative(person, sample), force=True)
    raised = gallery.get("/calibration")
    assert (raised["source"], raised["evidence_subjects"]) == ("model", 22)
    assert raised["threshold"] > shipped["threshold"]

    site = admin.post(gallery.path + "/calibration").raise_for_status().json()
    assert (site["source"], site["subjects"]) == ("site", 22)
    assert sum(site["histogram"]["genuine"]) == site["genuine_pairs"] >= 12
    assert site["det"] != shipped["det"]
    assert gallery.verify("subject-0", relative(0, 2))["threshold"] == site["threshold"] >= raised["threshold"]
    gallery.patch(max_fmr=None)
    assert gallery.verify("subject-0", relative(0, 2))["threshold"] == site["eer_threshold"] != shipped["eer_threshold"]
    admin.delete(gallery.path + "/calibration").raise_for_status()
    assert gallery.get("/calibration")["threshold"] == shipped["eer_threshold"]


def test_each_limit_costs_what_its_real_threshold_refuses(sqlite_server):
    gallery = Gallery(sqlite_server, max_fmr=0.02)
    gallery.enrol("a", A)
    shown = gallery.get("/calibration")
    edges, genuine = shown["histogram"]["edges"], shown["histogram"]["genuine"]
    assert 0.02 in [cost["limit"] for cost in shown["verify_costs"]]
    for decide, limit in (("verify", "max_fmr"), ("identify", "max_fpir")):
        for cost in shown[f"{decide}_costs"][::3]:
            gallery.patch(**{"max_fmr": 0.02, limit: cost["limit"]})
            decision = gallery.verify("a", A) if decide == "verify" else gallery.identify(A)
            assert cost["threshold"] == decision["threshold"]
            bins = bisect(edges, cost["threshold"])
            assert sum(genuine[: bins - 1]) <= cost["fnmr"] * sum(genuine) <= sum(genuine[:bins])
